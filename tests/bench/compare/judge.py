"""Decides whether a task is solved, by its pristine tests and nothing that a harness says."""

import re
import subprocess
import tempfile
from pathlib import Path

import trees
from jail import PROJECT, confine
from tasks import Files, Task

# The tests, their data, and whatever would change how they are run.
TESTS = re.compile(
    r"(^|/)(test_[^/]*|[^/]*_test\.py|conftest\.py|\.?pytest(\.ini|\.toml|\.py|/.*)"
    r"|pyproject\.toml|setup\.cfg|tox\.ini|[a-z]+_testcases/.*|acceptance/.*)$"
)


def passes(task: Task, delivered: Files) -> int:
    """How many of the pristine tests pass on the delivered code; 0 unless the run succeeds."""
    files = {path: text for path, text in delivered.items() if not TESTS.search(path)}
    files |= {path: text for path, text in task.files.items() if TESTS.search(path)}
    with tempfile.TemporaryDirectory() as folder:
        trees.write(Path(folder), files)
        argv = confine(["sh", "-c", task.test], {PROJECT: Path(folder)})
        run = subprocess.run(argv, env=trees.ENVIRONMENT, capture_output=True, check=False)
    counts = re.findall(rb"^(\d+) passed", run.stdout, re.MULTILINE)
    return sum(map(int, counts)) if run.returncode == 0 else 0


def pass_mark(task: Task) -> int:
    """The tests that the reference solution passes; 0 if the task tells nothing, because that
    solution fails or because doing nothing succeeds."""
    return 0 if passes(task, task.files) else passes(task, task.files | task.solution)
