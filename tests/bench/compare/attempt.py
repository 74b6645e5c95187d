"""One harness at one task."""

import contextlib
import json
import shutil
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import trees
from harnesses.base import Harness, Site
from jail import HOME, PROJECT, bridged, confine, running
from meter import Meter, listening
from server import Json, Server, serving
from tasks import WARM_UP, Files, Task

WARM_UP_SECONDS = 900


@dataclass(frozen=True)
class Bench:
    """What is the same for every harness."""

    out: Path
    server: list[str]  # the command line; empty for a model of no latency
    window: int
    seconds: float
    replay: bool

    def folder(self, harness: Harness, name: str) -> Path:
        return self.out / harness.name / name

    def site(self, folder: Path, meter: Meter, files: Files, seconds: float) -> Site:
        trees.create(folder / "project", files)
        (folder / "home").mkdir()
        tools = meter.server.knows_tools() if meter.server else True
        places = (folder / "project", folder / "home", folder / "harness.log")
        return Site(
            *places, f"http://127.0.0.1:{meter.port}", self.window, seconds, tools, self.replay
        )

    def serve(self, folder: Path) -> contextlib.AbstractContextManager[Server | None]:
        """Clears the folder of an attempt, and starts its server."""
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        if not self.server:
            return contextlib.nullcontext()
        return serving(self.server, self.out / "caches", folder / "server.log")


def work(
    harness: Harness, site: Site, task: Task, meter: Meter, is_over: Callable[[], bool]
) -> tuple[int | None, float]:
    """Runs a harness until it exits, `is_over` or time is up. Returns its status and the time."""
    argv = harness.prepare(site, task)
    if harness.confined:
        writable = {PROJECT: site.project, HOME: site.home}
        argv = confine(
            bridged(argv, meter.port, meter.socket), writable, [*harness.install(), meter.socket]
        )
    environment = trees.ENVIRONMENT | harness.environment | {"HOME": str(site.home)}
    began = time.monotonic()
    with running(argv, site.log, cwd=site.project, env=environment) as process:
        while process.poll() is None and time.monotonic() - began < site.seconds and not is_over():
            if meter.fault:
                raise SystemExit(
                    f"compare: cannot replay {harness.name}: {meter.fault}; see {site.log}"
                )
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
        return process.poll(), time.monotonic() - began


def warm_up(bench: Bench, harness: Harness) -> None:
    """Has the server read the harness's fixed prompt, untimed: over a night that is paid once."""
    folder = bench.folder(harness, WARM_UP.name)
    with bench.serve(folder) as server, listening(Meter(server, first_only=True)) as meter:
        if not server:
            return
        site = bench.site(folder, meter, WARM_UP.files, WARM_UP_SECONDS)
        work(harness, site, WARM_UP, meter, meter.has_answered)
        if not meter.has_answered():
            raise SystemExit(
                f"compare: {harness.name} got no answer from the server; see {site.log}"
            )
        server.save_cache(harness.name)


def attempt(bench: Bench, harness: Harness, task: Task, files: Files) -> tuple[Json, Files]:
    """Starts from `files`. Returns what was measured, and what the harness delivered."""
    folder = bench.folder(harness, task.name)
    script = harness.script(task) if bench.replay else None
    with bench.serve(folder) as server, listening(Meter(server, script)) as meter:
        if server:
            server.restore_cache(harness.name)
        site = bench.site(folder, meter, files, bench.seconds)
        status, seconds = work(harness, site, task, meter, lambda: harness.is_at_rest(site))
        totals = meter.totals()
    (folder / "requests.jsonl").write_text(
        "".join(json.dumps(one) + "\n" for one in meter.requests)
    )
    measured = {
        "claimed": harness.claims_success(site, status),
        "timed_out": seconds >= bench.seconds,
        "seconds": round(seconds, 3),
    }
    return measured | totals, trees.snapshot(site.project, harness.branch)
