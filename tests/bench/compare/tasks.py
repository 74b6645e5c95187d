"""The task sets, read from their own repositories, and their two halves."""

import hashlib
import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

Files = dict[str, str]

PYTEST = "python3 -m pytest -q -x --tb=short"
QUICK_TESTS = f"timeout 10 {PYTEST}"  # some of the bugs are endless loops
HALVES = ("tune", "report")


@dataclass(frozen=True)
class Task:
    name: str
    title: str
    body: str
    files: Files  # the repository, as it is when every earlier task has its reference solution
    solution: Files  # the reference solution, which no harness can see
    suite: str = QUICK_TESTS  # the project's test command
    own_test: str = ""  # one more that must pass for this task
    after: str | None = None  # the task whose result this one starts from

    @property
    def test(self) -> str:
        return f"{self.own_test} && {self.suite}" if self.own_test else self.suite

    @property
    def request(self) -> str:
        return f"# {self.title}\n\n{self.body}\n\nThe tests are run by: {self.test}\n"


def bug(name: str, path: str, files: Files, mended: str) -> Task:
    body = "Its tests fail. Make them pass, and do not change them."
    return Task(name, f"Fix the bug in {path}", body, files, {path: mended})


WARM_UP = bug(
    "warm-up",
    "one.py",
    {
        "one.py": "def one():\n    return 2\n",
        "test_one.py": "from one import one\n\n\ndef test_one():\n    assert one() == 1\n",
    },
    "def one():\n    return 1\n",
)


def tidy(text: str) -> str:
    return text.strip() + "\n"


def read(folder: Path, *patterns: str) -> Files:
    paths = (path for pattern in patterns for path in sorted(folder.glob(pattern)))
    return {str(path.relative_to(folder)): tidy(path.read_text()) for path in paths}


def humanevalfix(folder: Path) -> Iterator[Task]:
    data = folder / "evaluation/create/humaneval-x/data/python/data/humanevalpack.jsonl"
    for row in map(json.loads, data.read_text().splitlines()):
        checks = re.sub(
            r"^check\(", "\ndef test_solution():\n    check(", row["test"], flags=re.MULTILINE
        )
        files = {
            "solution.py": tidy(row["prompt"] + row["buggy_solution"]),
            "test_solution.py": f"from solution import *\n\n\n{checks.strip()}\n",
        }
        name = "humanevalfix-" + row["task_id"].removeprefix("Python/")
        yield bug(name, "solution.py", files, tidy(row["prompt"] + row["canonical_solution"]))


def quixbugs(folder: Path) -> Iterator[Task]:
    def code(text: str) -> str:
        """A program ends in a docstring, which in the corrected one holds other solutions."""
        return text.partition('\n"""')[0].strip()

    shared = read(folder, "conftest.py", "python_testcases/[ln]*.py")
    for test in sorted(folder.glob("python_testcases/test_*.py")):
        name = test.stem.removeprefix("test_")
        path = f"python_programs/{name}.py"
        files = shared | read(folder, path, f"*/{test.name}", f"json_testcases/{name}.json")
        corrected = code((folder / f"correct_{path}").read_text())
        yield bug(
            f"quixbugs-{name}", path, files, files[path].replace(code(files[path]), corrected)
        )


def polyglot(folder: Path) -> Iterator[Task]:
    for exercise in sorted(folder.glob("python/exercises/practice/*")):
        roles = json.loads((exercise / ".meta/config.json").read_text())["files"]
        path = roles["solution"][0]
        notes = read(
            exercise, ".docs/introduction.md", ".docs/instructions.md", ".docs/*.append.md"
        )
        yield Task(
            f"polyglot-{exercise.name}",
            f"Implement {path}",
            "\n".join(
                [*notes.values(), "Keep the names that it has, and do not change the tests."]
            ),
            read(exercise, "*.py"),
            {path: tidy((exercise / roles["example"][0]).read_text())},
        )


def queue(folder: Path, half: str) -> Iterator[Task]:
    """Tasks that build on one another, in a repository that holds all of QuixBugs, mended."""
    steps = tomllib.loads(Path(__file__).with_name(f"queue-{half}.toml").read_text())["task"]
    files: Files = {}
    for task in quixbugs(folder):
        files |= task.files | task.solution
    for number, step in enumerate(steps, 1):
        files[f"acceptance/step{number}/test_step{number}.py"] = step["test"]

    suite, test, after = f"timeout 60 {PYTEST} python_testcases", QUICK_TESTS, None
    for number, step in enumerate(steps, 1):
        name, test = f"queue-{half}-{number}", f"{test} acceptance/step{number}"
        solution = {path: files.get(path, "") + text for path, text in step["append"].items()}
        yield Task(name, step["title"], step["body"].strip(), files, solution, suite, test, after)
        files, after = files | solution, name


INDEPENDENT = {"humanevalfix": humanevalfix, "quixbugs": quixbugs, "polyglot": polyglot}
SETS = (*INDEPENDENT, "queue")


def load(kind: str, folder: Path, half: str) -> list[Task]:
    """Every other task of a set, in a fixed shuffle, so that the first few are a fair sample."""
    if kind == "queue":
        return list(queue(folder, half)) if any(quixbugs(folder)) else []
    tasks = list(INDEPENDENT[kind](folder))[HALVES.index(half) :: 2]
    return sorted(tasks, key=lambda task: hashlib.sha256(task.name.encode()).digest())
