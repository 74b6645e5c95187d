"""mini-swe-agent, as its guide to local models advises. With no tools in the chat template it gets
its own text-based prompts."""

import json
import shlex
from pathlib import Path
from typing import ClassVar

from harnesses.base import Harness, Play, Site, from_pypi
from jail import HOME
from replay import Edit, Reply, unseen
from server import Json
from tasks import Task


def command_for(edit: Edit) -> str:
    if not edit.old:
        folder = f"mkdir -p {Path(edit.path).parent}\n" if "/" in edit.path else ""
        return f"{folder}cat >{edit.path} <<'EOF'\n{edit.new}EOF"
    last = edit.first_line + len(edit.old.splitlines()) - 1
    lines = "\\\n".join(edit.new.replace("\\", "\\\\").splitlines())
    script = f"{edit.first_line},{last}" + (f"c\\\n{lines}" if edit.new else "d")
    return f"sed -i {shlex.quote(script)} {edit.path}"


def bash(*commands: str) -> Reply:
    return Reply(calls=(("bash", {"command": "\n".join(commands)}),))


class Mini(Harness):
    name, version = "mini-swe-agent", "2.4.6"
    environment: ClassVar = {
        "MSWEA_CONFIGURED": "true",
        "MSWEA_COST_TRACKING": "ignore_errors",
        "OPENAI_API_KEY": "local",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    }

    def install(self) -> list[Path]:
        return [from_pypi(f"mini-swe-agent=={self.version}")]

    def prepare(self, site: Site, task: Task) -> list[str]:
        text_based = ("-c", "mini_textbased.yaml", "--model-class", "litellm_textbased")
        return [
            str(self.install()[0] / "bin/mini"),
            *(("-c", "mini.yaml") if site.tools else text_based),
            *("--model", "openai/local", "-c", f"model.model_kwargs.api_base={site.url}/v1"),
            *("-c", f"model.model_kwargs.timeout={site.seconds}"),
            *("--yolo", "--exit-immediately", "--output", f"{HOME}/trajectory.json"),
            *("--task", task.request),
        ]

    def claims_success(self, site: Site, status: int | None) -> bool:
        trajectory = site.home / "trajectory.json"
        return (
            status == 0 and json.loads(trajectory.read_text())["info"]["exit_status"] == "Submitted"
        )

    def play(self, task: Task, changes: list[Edit], request: Json) -> Play:
        if unread := unseen(changes, request):
            yield bash(f"cat {' '.join(unread)}")
        yield bash(*map(command_for, changes), task.test)
        yield bash("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")
