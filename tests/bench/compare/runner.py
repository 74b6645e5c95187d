"""Takes every harness through every task, and can go on where it was stopped."""

import json
import sys
import time
from pathlib import Path

import judge
from attempt import Bench, attempt, warm_up
from harnesses.base import Harness
from meter import Meter
from server import Json
from tasks import Task

NOT_TRIED = {"solved": False, "claimed": False, "timed_out": False, "seconds": 0} | Meter(
    None
).totals()


def result_file(out: Path, harness: str, task: str) -> Path:
    return out / harness / task / "result.json"


def store(path: Path, value: Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".tmp")
    draft.write_text(json.dumps(value, indent=2) + "\n")
    draft.rename(path)


def insist_on(path: Path, facts: Json, advice: str) -> None:
    """Results that were got in different ways must not be mixed."""
    before = json.loads(path.read_text()) if path.exists() else facts
    for key, value in facts.items():
        if before.get(key) != value:
            raise SystemExit(
                f"compare: {path}: {key} was {before.get(key)}, and is now {value} ({advice})"
            )
    store(path, facts)


def measure(bench: Bench, harness: Harness, task: Task, pass_mark: int) -> Json:
    """A task that depends on another starts from the harness's own result for that one, and is
    not tried if that came to nothing."""
    files = task.files
    if task.after:
        earlier = result_file(bench.out, harness.name, task.after)
        before = json.loads(earlier.read_text())
        if not (before["solved"] or before["claimed"]):
            return NOT_TRIED
        files = json.loads(earlier.with_name("delivered.json").read_text())
    measured, delivered = attempt(bench, harness, task, files)
    store(bench.folder(harness, task.name) / "delivered.json", delivered)
    solved = judge.passes(task, delivered) >= pass_mark
    if bench.replay and not solved and not measured["timed_out"]:
        folder = bench.folder(harness, task.name)
        raise SystemExit(
            f"compare: the replies for {harness.name} did not solve the task; see {folder}"
        )
    return {"solved": solved} | measured


def run(bench: Bench, harnesses: list[Harness], tasks: list[Task], minutes: float) -> None:
    """Task by task, so that results are paired whenever it stops, and with the order turning, so
    that a drift in the machine's speed falls on all alike."""
    for harness in harnesses:
        harness.install()
    deadline = time.monotonic() + minutes * 60
    for harness in harnesses:
        facts = bench.out / harness.name / "harness.json"
        if not facts.exists():
            warm_up(bench, harness)
        insist_on(facts, {"version": harness.version}, f"try --again {harness.name}")

    for number, task in enumerate(tasks):
        turn = number % len(harnesses)
        due = [
            harness
            for harness in harnesses[turn:] + harnesses[:turn]
            if not result_file(bench.out, harness.name, task.name).exists()
        ]
        if not due:
            continue
        if time.monotonic() > deadline:
            break
        if not (pass_mark := judge.pass_mark(task)):
            print(
                f"{task.name}: left out, since its tests do not tell right from wrong",
                file=sys.stderr,
            )
            if task.own_test:
                break  # the rest of a queue depends on it
            continue
        for harness in due:
            result = measure(bench, harness, task, pass_mark)
            store(result_file(bench.out, harness.name, task.name), result)
            verdict = "solved" if result["solved"] else "WRONG" if result["claimed"] else "unsolved"
            print(
                f"{task.name}: {harness.name}: {verdict} in {result['seconds']:.0f} s",
                file=sys.stderr,
            )
