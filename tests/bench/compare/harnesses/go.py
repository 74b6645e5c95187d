"""The Go Overseer, with the filesystem server that its own config names. The git and fetch servers
are left out: it commits by itself, and their tools would only fill the window."""

import contextlib
import hashlib
import json
import sqlite3
from pathlib import Path

import trees
from harnesses.base import Harness, Play, Site, from_npm
from replay import Call, Edit, Reply, unseen
from server import Json
from tasks import Task

FILESYSTEM = "@modelcontextprotocol/server-filesystem@2026.8.31"


def calls_for(edit: Edit) -> list[Call]:
    if edit.old:
        return [
            (
                "edit_file",
                {"path": edit.path, "edits": [{"oldText": edit.old, "newText": edit.new}]},
            )
        ]
    folder = (
        [("create_directory", {"path": str(Path(edit.path).parent)})] if "/" in edit.path else []
    )
    return [*folder, ("write_file", {"path": edit.path, "content": edit.new})]


def move(state: str) -> Call:
    return "update_task_state", {"new_state": state, "reason": "Done."}


def in_text(*calls: Call) -> Reply:
    listed = [{"name": name, "arguments": arguments} for name, arguments in calls]
    return Reply(f"<tool_calls>{json.dumps(listed)}</tool_calls>")


def states(site: Site) -> list[str]:
    """From its database, since its own `list` can turn a task back."""
    address = f"file:{site.project}/.overseer/tasks/tasks.db?mode=ro"
    with (
        contextlib.suppress(sqlite3.Error),
        contextlib.closing(sqlite3.connect(address, uri=True)) as db,
    ):
        return [state for (state,) in db.execute("select state from tasks")]
    return []


class GoOverseer(Harness):
    name, branch = "go-overseer", "main"

    def __init__(self, program: Path) -> None:
        self.program = program.resolve()
        self.version = f"build {hashlib.sha256(program.read_bytes()).hexdigest()[:8]}"

    def install(self) -> list[Path]:
        return [from_npm(FILESYSTEM), self.program]

    def prepare(self, site: Site, task: Task) -> list[str]:
        server = self.install()[0] / "node_modules/.bin/mcp-server-filesystem"
        config = {
            "llama": {"server_url": site.url, "context_size": site.window},
            "git": {"auto_push": False},
            "mcp": {"servers": [{"name": "filesystem", "command": str(server), "args": ["."]}]},
        }
        site.write_json(site.project / ".overseer/config.yaml", config)
        for folder in ("tasks", "workspaces", "logs"):
            (site.project / ".overseer" / folder).mkdir(exist_ok=True)
        trees.write(site.project, {f".overseer/requests/{task.name}.md": task.request})
        return [str(self.program), "daemon"]

    def is_at_rest(self, site: Site) -> bool:
        return bool(found := states(site)) and set(found) <= {
            "completed",
            "blocked",
            "review",
            "conflict",
        }

    def claims_success(self, site: Site, status: int | None) -> bool:
        return "completed" in states(site)

    def play(self, task: Task, changes: list[Edit], request: Json) -> Play:
        """It has no way to run tests."""
        if unread := unseen(changes, request):
            yield in_text(*(("read_text_file", {"path": path}) for path in unread))
        writes = [call for edit in changes for call in calls_for(edit)]
        yield in_text(move("implementing"), *writes, move("testing"), move("merging"))
