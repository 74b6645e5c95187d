"""Keeps what a model writes away from the machine, the network and the reference solutions."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

PROJECT, HOME = "/project", "/home/user"
SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache")


def confine(
    argv: Sequence[str], writable: dict[str, Path], readable: Iterable[Path] = ()
) -> list[str]:
    """A command line that runs `argv` in PROJECT, seeing only the system and these paths."""
    line = ["bwrap", "--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session"]
    line += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    for path in (*SYSTEM, "/etc/passwd", *map(str, readable)):
        line += ["--ro-bind-try", path, path]
    for inside, outside in writable.items():
        line += ["--bind", str(outside), inside]
    return [*line, "--setenv", "HOME", HOME, "--chdir", PROJECT, *argv]


def bridged(argv: Sequence[str], port: int, socket: Path) -> list[str]:
    """The same command, in a jail whose one loopback port leads to a socket outside."""
    script = (
        'socat "TCP-LISTEN:$1,bind=127.0.0.1,fork,nodelay" "UNIX-CONNECT:$2" & shift 2; exec "$@"'
    )
    return ["sh", "-c", script, "sh", str(port), str(socket), *argv]


@contextlib.contextmanager
def running(argv: Sequence[str], log: Path, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """A process in a group of its own, which ends with the block."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            **options,
        )
    try:
        yield process
    finally:
        for last_word in (signal.SIGTERM, signal.SIGKILL):
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, last_word)
                process.wait(5)
