"""Scratch repositories: making one, and reading what a harness left in it."""

import io
import os
import subprocess
import tarfile
from pathlib import Path

from jail import PROJECT, confine
from tasks import Files

IGNORED = ("__pycache__", ".pytest_cache", ".overseer", ".aider*")
ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/bin:/bin",
    "LANG": "C.UTF-8",
    "GIT_CONFIG_NOSYSTEM": "1",
}


def write(folder: Path, files: Files) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def create(folder: Path, files: Files) -> None:
    write(folder, files | {".gitignore": "\n".join(IGNORED) + "\n"})
    script = """git init -qb main; git config user.name Bench; git config user.email b@localhost
        git add -A; git commit -qm Begin"""
    subprocess.run(["sh", "-ec", script], cwd=folder, env=ENVIRONMENT, check=True)


def snapshot(folder: Path, branch: str | None) -> Files:
    """The files of a branch, or of the working tree. A model may have written `.git` too, so git
    runs confined."""
    excluded = [f"--exclude={name}" for name in (".git", *IGNORED)]
    argv = ["git", "archive", branch] if branch else ["tar", "-c", *excluded, "."]
    packed = subprocess.run(
        confine(argv, {PROJECT: folder}), env=ENVIRONMENT, capture_output=True, check=False
    )
    if not packed.stdout:
        return {}
    with tarfile.open(fileobj=io.BytesIO(packed.stdout)) as archive:
        return {
            os.path.normpath(member.name): file.read().decode(errors="replace")
            for member in archive
            if member.isfile() and ".." not in Path(member.name).parts
            if (file := archive.extractfile(member))
        }
