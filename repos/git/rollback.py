"""This module restores a checkout that git updated only in part, as on a full disk."""

import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from repos.git.command import Git

_ABSENT = "000000"


@dataclass(frozen=True)
class _Change:
    name: str
    old_mode: str
    new_mode: str
    new_sha: str


def roll_back(checkout: Git, old: str, new: str) -> None:
    """Restores only files that are missing or exactly as in `new`, so nothing of the owner's is lost."""
    written = _as_in_new(checkout, _changes(checkout, old, new))
    if not written:
        return
    reset = ("reset", "--quiet", old, "--pathspec-from-file=-", "--pathspec-file-nul")
    checkout.run(*reset, stdin=_joined(each.name for each in written))
    for added in (checkout.path / each.name for each in written if each.old_mode == _ABSENT):
        with suppress(OSError):
            added.unlink()
    earlier = _joined(each.name for each in written if each.old_mode != _ABSENT)
    checkout.run("checkout-index", "--force", "--index", "-z", "--stdin", stdin=earlier)


def _changes(checkout: Git, old: str, new: str) -> list[_Change]:
    fields = checkout.run("diff-tree", "-r", "-z", "--no-renames", old, new).fields
    rows = zip(fields[1::2], (facts[1:].split() for facts in fields[::2]), strict=True)
    return [_Change(name, old_mode, new_mode, sha) for name, (old_mode, new_mode, _, sha, _) in rows]


def _as_in_new(checkout: Git, changes: list[_Change]) -> list[_Change]:
    present = [each for each in changes if each.new_mode != _ABSENT]
    entries = _joined(f"{each.new_mode} {each.new_sha}\t{each.name}" for each in present)
    with tempfile.TemporaryDirectory() as folder:
        index = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
        checkout.run("update-index", "-z", "--index-info", stdin=entries, env=index)
        checkout.attempt("update-index", "-q", "--ignore-submodules", "--refresh", env=index)
        differing = checkout.run("diff-files", "-z", "--name-only", "--ignore-submodules", env=index).fields
    same = {each.name for each in present}.difference(differing)
    return [each for each in changes if each.name in same or not os.path.lexists(checkout.path / each.name)]


def _joined(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\0" for line in lines).encode()
