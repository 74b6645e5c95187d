"""Compares Overseer with other harnesses on one model. share/doc/comparison.md has the method."""

import argparse
import json
import math
import os
import shlex
import shutil
import signal
import sys
from pathlib import Path

import tasks
from attempt import Bench
from harnesses.aider import Aider
from harnesses.base import Harness
from harnesses.go import GoOverseer
from harnesses.mini import Mini
from harnesses.overseer import BUILD, Overseer
from harnesses.pi import Pi
from replay import TEMPLATE
from report import report
from runner import insist_on, run

NAMES = [kind.name for kind in (Overseer, Aider, Mini, Pi, GoOverseer)]


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="compare", description=__doc__)
    verbs = top.add_subparsers(dest="verb", required=True)
    verbs.add_parser("report", help="print the tables of a run again").add_argument(
        "out", type=Path
    )
    add = verbs.add_parser("run", help="run what is still to be run, and report").add_argument
    add("set", choices=tasks.SETS)
    add("folder", type=Path, help="a checkout of the set's repository; for queue, of QuixBugs")
    add("out", type=Path, help="the folder for results, logs and the report")
    add("--half", choices=tasks.HALVES, default="tune")
    add(
        "--model", type=Path, metavar="GGUF", help="without one, --replay has a model of no latency"
    )
    add("--llama-server", default="llama-server", metavar="PROGRAM")
    add("--flags", default="--spec-default", help="more of its flags (default: %(default)s)")
    add("--window", type=int, default=8192, metavar="TOKENS", help="(default: %(default)s)")
    add(
        "--seconds", type=float, default=300, help="the time limit of a task (default: %(default)s)"
    )
    add("--count", type=int, metavar="N", help="only the first N tasks")
    add("--minutes", type=float, default=math.inf, help="begin no task after this long")
    add("--replay", action="store_true", help="play the reference solutions, costed by the server")
    add("--only", nargs="+", choices=NAMES, metavar="HARNESS", help=f"of {', '.join(NAMES)}")
    add(
        "--again",
        nargs="+",
        choices=NAMES,
        default=[],
        metavar="HARNESS",
        help="drop its results first",
    )
    add("--go-overseer", type=Path, default=os.environ.get("GO_OVERSEER"), metavar="PROGRAM")
    add(
        "--config",
        type=json.loads,
        metavar="JSON",
        help='settings of ours: {"llama.temperature": 0.3}',
    )
    return top


def chosen(options: argparse.Namespace) -> list[Harness]:
    known: list[Harness] = [Overseer(options.config), Aider(), Mini(), Pi()]
    if options.go_overseer:
        known.append(GoOverseer(options.go_overseer))
    elif GoOverseer.name in (options.only or []):
        raise SystemExit("compare: go-overseer needs --go-overseer PROGRAM")
    return [harness for harness in known if harness.name in (options.only or NAMES)]


def server_command(options: argparse.Namespace) -> list[str]:
    if not options.model:
        return []
    command = [options.llama_server, "--model", str(options.model), "--alias", "local", "--jinja"]
    # It answers between batches only, and so is slow to give its counters during a large one.
    command += ["--ctx-size", str(options.window), "--parallel", "1", "--batch-size", "512"]
    command += shlex.split(options.flags)
    return command + (["--chat-template-file", str(TEMPLATE)] if options.replay else [])


def compare(options: argparse.Namespace) -> None:
    if not (options.model or options.replay):
        raise SystemExit("compare: give --model, or --replay, or both")
    bench = Bench(
        options.out.resolve(),
        server_command(options),
        options.window,
        options.seconds,
        options.replay,
    )
    for program in ["bwrap", "socat", str(BUILD / "bin/ov-run"), *bench.server[:1]]:
        if not shutil.which(program):
            raise SystemExit(f"compare: cannot find {program}; see share/doc/comparison.md")
    if not (found := tasks.load(options.set, options.folder, options.half)):
        raise SystemExit(f"compare: {options.folder} has no tasks of the set {options.set}")

    setup = {
        key: getattr(options, key)
        for key in ("set", "half", "flags", "window", "seconds", "replay")
    }
    setup["model"] = options.model.stem if options.model else "a model of no latency"
    insist_on(bench.out / "setup.json", setup, "name another folder")
    for name in options.again:
        shutil.rmtree(bench.out / name, ignore_errors=True)
    run(bench, chosen(options), found[: options.count], options.minutes)


def main() -> None:
    options = parser().parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if options.verb == "run":
            compare(options)
        print(report(options.out))
    except OSError as error:
        sys.exit(f"compare: {error}")
    except KeyboardInterrupt:
        sys.exit("compare: stopped; the same command goes on from here")


main()
