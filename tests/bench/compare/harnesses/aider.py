"""aider, as aider.chat/docs advises for an OpenAI-compatible server, with its test loop on."""

import re
from pathlib import Path
from typing import ClassVar

import trees
from harnesses.base import Harness, Play, Site, from_pypi
from jail import HOME
from replay import Edit, Reply
from server import Json
from tasks import Task


class Aider(Harness):
    name, version = "aider", "0.86.2"
    environment: ClassVar = {"OPENAI_API_KEY": "local", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}

    def install(self) -> list[Path]:
        return [from_pypi(f"aider-chat=={self.version}")]

    def prepare(self, site: Site, task: Task) -> list[str]:
        model = {"max_input_tokens": site.window, "max_output_tokens": site.window // 2}
        metadata = {"openai/local": model | {"litellm_provider": "openai", "mode": "chat"}}
        site.write_json(site.home / ".aider.model.metadata.json", metadata)
        # Its system prompt quotes the test command, and so stays cached only if that is constant.
        trees.write(site.home, {"test.sh": task.test})
        # It finds no repository if a file that it is given has no folder yet.
        for path in task.solution:
            (site.project / path).parent.mkdir(parents=True, exist_ok=True)
        return [
            str(self.install()[0] / "bin/aider"),
            *("--model", "openai/local", "--openai-api-base", f"{site.url}/v1"),
            *("--timeout", str(site.seconds), "--auto-test", "--test-cmd", f"sh {HOME}/test.sh"),
            # Whole files are its default for a model that it does not know, and diffs for good ones.
            *(("--edit-format", "diff") if site.replay else ()),
            # These save it the model's time for commit messages and early summaries.
            *("--no-auto-commits", "--max-chat-history-tokens", str(site.window // 2)),
            *("--no-analytics", "--no-check-update", "--no-show-release-notes", "--no-detect-urls"),
            *("--yes-always", "--no-pretty", "--no-fancy-input", "--no-gitignore"),
            *("--message", task.request, *task.solution),
        ]

    def claims_success(self, site: Site, status: int | None) -> bool:
        """It exits with 0 whatever happened, so what counts is the last test run that it shows."""
        runs = re.findall(
            r"^(\d+ \w+.*) in [\d.]+s", site.log.read_text(errors="replace"), re.MULTILINE
        )
        return status == 0 and bool(runs) and not re.search("failed|error", runs[-1])

    def play(self, task: Task, changes: list[Edit], request: Json) -> Play:
        block = "{0.path}\n```python\n<<<<<<< SEARCH\n{0.old}=======\n{0.new}>>>>>>> REPLACE\n```"
        yield Reply("\n".join(map(block.format, changes)))
