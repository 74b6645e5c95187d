"""pi, as its docs/models.md advises, with its thresholds for compaction scaled to the window."""

from pathlib import Path
from typing import ClassVar

import trees
from harnesses.base import Harness, Play, Site, from_npm
from replay import Call, Edit, Reply, unseen
from server import Json
from tasks import Task


def call_for(edit: Edit) -> Call:
    if edit.old:
        return "edit", {"path": edit.path, "edits": [{"oldText": edit.old, "newText": edit.new}]}
    return "write", {"path": edit.path, "content": edit.new}


class Pi(Harness):
    name, version = "pi", "0.73.1"
    environment: ClassVar = {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"}

    def install(self) -> list[Path]:
        return [from_npm(f"@mariozechner/pi-coding-agent@{self.version}")]

    def prepare(self, site: Site, task: Task) -> list[str]:
        provider = {
            "baseUrl": f"{site.url}/v1",
            "api": "openai-completions",
            "apiKey": "local",
            "compat": {"supportsDeveloperRole": False, "supportsReasoningEffort": False},
            "models": [
                {"id": "local", "contextWindow": site.window, "maxTokens": site.window // 2}
            ],
        }
        quarter = site.window // 4
        settings = {
            "compaction": {
                "reserveTokens": min(quarter, 16384),
                "keepRecentTokens": min(quarter, 20000),
            },
            "retry": {"provider": {"timeoutMs": int(site.seconds * 1000)}},
        }
        site.write_json(site.home / ".pi/agent/models.json", {"providers": {"local": provider}})
        site.write_json(site.home / ".pi/agent/settings.json", settings)
        program = self.install()[0] / "node_modules/.bin/pi"
        return [str(program), "--model", "local/local", "--no-session", "--print", task.request]

    def claims_success(self, site: Site, status: int | None) -> bool:
        """It has no word for success. Ending by itself, with a change made, is taken as one."""
        return status == 0 and trees.snapshot(site.project, None) != trees.snapshot(
            site.project, "main"
        )

    def play(self, task: Task, changes: list[Edit], request: Json) -> Play:
        if unread := unseen(changes, request):
            yield Reply(calls=tuple(("read", {"path": path}) for path in unread))
        yield Reply(calls=tuple(map(call_for, changes)))
        yield Reply(calls=(("bash", {"command": task.test}),))
        yield Reply("Done.")
