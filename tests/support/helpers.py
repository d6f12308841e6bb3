"""Small things that many tests need."""

import subprocess
import time
from pathlib import Path

import pytest


def git(folder, *arguments):
    """Runs git as the owner would, and returns its output."""
    identity = ["-c", "user.name=Owner", "-c", "user.email=owner@example.com"]
    done = subprocess.run(
        ["git", *identity, *map(str, arguments)], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.rstrip("\n")


def write(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def commit(folder, files, message="Change"):
    write(folder, files)
    git(folder, "add", "--", *files)
    git(folder, "commit", "-q", "-m", message, "--", *files)
    return git(folder, "rev-parse", "HEAD")


def init_checkout(folder, files=None, branch="main"):
    """A git repository with one commit, or with none if `files` is {}."""
    folder.mkdir(parents=True)
    git(folder, "init", "-q", "-b", branch)
    if files := {"README.md": "Hello\n"} if files is None else files:
        commit(folder, files, "Start")
    return folder


def eventually(look, seconds=60, what=""):
    """Polls until `look` returns something true, and returns that."""
    started = time.monotonic()
    while not (found := look()):
        if (waited := time.monotonic() - started) > seconds:
            pytest.fail(f"Not within {seconds} s: {what() if callable(what) else what or look}")
        time.sleep(min(0.05 + waited / 20, 0.3))  # Looking takes CPU from what it waits for.
    return found
