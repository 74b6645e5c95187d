"""What the runner needs to know of a harness."""

import abc
import functools
import json
import os
import subprocess
import sys
from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import trees
from replay import Edit, Reply, edits
from server import Json
from tasks import Task

PEERS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "overseer/peers"
UV = "uv==0.14.1"

# A model that knows the solution. It is sent each request after the first, with its `headers` as one
# more member, and yields its replies.
Play = Generator[Reply, Json]


@dataclass(frozen=True)
class Site:
    """Where and how one attempt takes place."""

    project: Path
    home: Path
    log: Path
    url: str
    window: int
    seconds: float
    tools: bool  # whether the chat template shows tools
    replay: bool

    def write_json(self, path: Path, value: Json) -> None:
        trees.write(path.parent, {path.name: json.dumps(value)})


class Harness(abc.ABC):
    name: str
    version: str
    branch: str | None = None  # where it delivers; None for the working tree
    confined = True  # False if it has a sandbox of its own
    environment: ClassVar[dict[str, str]] = {}

    def install(self) -> list[Path]:
        """Returns what it must be able to read."""
        return []

    @abc.abstractmethod
    def prepare(self, site: Site, task: Task) -> list[str]:
        """Writes its settings, and returns the command that does the task."""

    def is_at_rest(self, site: Site) -> bool:
        """For one that does not exit: whether it has done all that it will."""
        return False

    @abc.abstractmethod
    def claims_success(self, site: Site, status: int | None) -> bool:
        """`status` is None if it had not exited."""

    @abc.abstractmethod
    def play(self, task: Task, changes: list[Edit], request: Json) -> Play:
        """The fewest and shortest replies that make the changes and have the tests run, with no
        reasoning. Only what the harness has not shown is read. `request` is the first."""

    def script(self, task: Task) -> Callable[[Json], Reply]:
        """`play`, as a function from each request to its reply."""
        play: Play | None = None

        def answer(request: Json) -> Reply:
            nonlocal play
            if play:
                return play.send(request)
            play = self.play(task, list(edits(task.files, task.solution)), request)
            return next(play)

        return answer


def installed(package: str, *steps: list[str | Path]) -> Path:
    folder = folder_of(package)
    if not (folder / "ready").exists():
        print(f"Installing {package} in {folder}", file=sys.stderr)
        for step in steps:
            subprocess.run(step, check=True, stdout=sys.stderr)
        (folder / "ready").touch()
    return folder


def folder_of(package: str) -> Path:
    return PEERS / package.replace("==", "@").rpartition("/")[2]


@functools.cache
def from_pypi(package: str) -> Path:
    """On the system's Python, which a jail has, and compiled, since a jail cannot write there."""
    venv: list[str | Path] = ["/usr/bin/python3", "-m", "venv"]
    uv = (
        installed(UV, [*venv, folder_of(UV)], [folder_of(UV) / "bin/pip", "install", "-q", UV])
        / "bin/uv"
    )
    folder = folder_of(package)
    install: list[str | Path] = [
        uv,
        "pip",
        "install",
        "-q",
        "--compile-bytecode",
        "-p",
        folder,
        package,
    ]
    return installed(package, [*venv, "--without-pip", folder], install)


@functools.cache
def from_npm(package: str) -> Path:
    quietly = ["--no-audit", "--no-fund", "--loglevel", "error"]
    return installed(package, ["npm", "install", "--prefix", folder_of(package), *quietly, package])
