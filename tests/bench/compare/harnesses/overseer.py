"""Ours, with its defaults."""

import hashlib
import json
import subprocess
from pathlib import Path

import trees
from harnesses.base import Harness, Play, Site
from replay import Call, Edit, Reply, unseen
from server import Json
from tasks import Task

BUILD = Path(__file__).resolve().parents[4] / "build"


def call_for(edit: Edit) -> Call:
    if edit.old:
        return "edit", {"path": edit.path, "old": edit.old, "new": edit.new}
    return "write", {"path": edit.path, "content": edit.new}


class Overseer(Harness):
    name, branch, confined = "overseer", "main", False

    def __init__(self, settings: Json | None = None) -> None:
        """`settings` are keys of config.yaml, such as "llama.temperature", to try in tuning."""
        self.settings = settings or {}
        parts = [*sorted(BUILD.glob("bin/*")), *sorted(BUILD.glob("share/overseer/prompts/*"))]
        digest = hashlib.sha256(b"".join(path.read_bytes() for path in parts)).hexdigest()
        self.version = f"build {digest[:8]}" + (f" with {json.dumps(settings)}" if settings else "")

    def prepare(self, site: Site, task: Task) -> list[str]:
        settings: Json = {"llama.server_url": site.url, "test.command": task.suite}
        if site.replay:
            settings |= {"llama.calls": "native", "llama.context_size": site.window}
        config: Json = {}
        for key, value in (settings | self.settings).items():
            section, _, name = key.partition(".")
            config.setdefault(section, {})[name] = value
        site.write_json(site.project / ".overseer/config.yaml", config)
        # The test commands have places of their own, and reach the model from there.
        matter = f"---\ntest: {json.dumps(task.own_test)}\n---\n" if task.own_test else ""
        request = f"{matter}# {task.title}\n\n{task.body}\n"
        trees.write(site.project, {f".overseer/requests/{task.name}.md": request})
        return [str(BUILD / "bin/ov-run")]

    def claims_success(self, site: Site, status: int | None) -> bool:
        argv = [str(BUILD / "bin/ov-queue"), "list", "--state", "completed"]
        return bool(subprocess.check_output(argv, cwd=site.project))

    def play(self, task: Task, changes: list[Edit], request: Json) -> Play:
        paths = ", ".join(edit.path for edit in changes)
        if unread := unseen(changes, request):
            request = yield Reply(calls=tuple(("read", {"path": path}) for path in unread))
        if request["headers"]["x-overseer-phase"] == "plan":
            yield Reply(calls=(("done", {"summary": f"Change {paths}."}),))
        request = yield Reply(calls=tuple(map(call_for, changes)))
        if request["headers"]["x-overseer-phase"] != "review":
            yield Reply(calls=(("done", {"summary": "Done."}),))
        yield Reply("It does what was asked.\nAPPROVE")
