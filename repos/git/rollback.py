"""This module restores a checkout that git updated only in part, as when a filter fails or the disk fills."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from ccbridge.core.errors import Refusal
from repos.git.changes import ABSENT, Change, as_in_new, nul_joined, read_tree_changes, temporary_index
from repos.git.command import Git
from repos.git.contention import retry_contended


def roll_back(checkout: Git, old: str, new: str) -> None:
    """Restores only files that are missing or hold what `new` has, so nothing of the owner's is lost."""
    if not (written := _written(checkout, old, new)):
        return
    names = [each.name for each in written]
    earlier = nul_joined(each.name for each in written if each.old_mode != ABSENT)
    for change in written:  # This comes first, as it makes room on a full disk.
        _remove(checkout.path, change)
    # A copy of the index serves even while the real one is locked.
    with temporary_index() as index:
        with suppress(OSError):
            real = checkout.path / checkout.run("rev-parse", "--git-path", "index").text
            shutil.copyfile(real, index["GIT_INDEX_FILE"])
        reset_entries(checkout, old, names, index)
        checkout.attempt("checkout-index", "--force", "-z", "--stdin", stdin=earlier, env=index)
    reset_entries(checkout, old, names)


def reset_entries(checkout: Git, tree: str, names: list[str], env: dict[str, str] | None = None) -> None:
    """Sets these entries of the index to what `tree` has."""
    if names:
        reset = ("reset", "--quiet", tree, "--pathspec-from-file=-", "--pathspec-file-nul")
        with suppress(Refusal):
            retry_contended(lambda: checkout.run(*reset, stdin=nul_joined(names), env=env or {}))


def _written(checkout: Git, old: str, new: str) -> list[Change]:
    changes = read_tree_changes(checkout, old, new)
    whole = set(as_in_new(checkout, changes))
    # A file that still has its old content may be the start of the new one, and needs no restoring.
    edited = set(checkout.run("diff", "-z", "--name-only", "--no-renames", old, "--").fields)
    touched = (each for each in changes if each.old_mode == ABSENT or each.name in edited)
    return [
        each
        for each in touched
        if each in whole or _is_missing(checkout.path / each.name) or _is_cut_short(checkout, each)
    ]


def _is_missing(path: Path) -> bool:
    return not os.path.lexists(path) or (path.is_dir() and not path.is_symlink())


def _is_cut_short(checkout: Git, change: Change) -> bool:
    """Tells whether the file holds only the start of its new content."""
    file = checkout.path / change.name
    if not change.new_mode.startswith("100") or file.is_symlink() or not file.is_file():
        return False
    size = file.stat().st_size
    content = ("cat-file", "--filters", f"--path={change.name}", change.new_sha)
    start = checkout.attempt(*content, limit=size + 1).data
    return len(start) > size and start.startswith(file.read_bytes())


def _remove(root: Path, change: Change) -> None:
    with suppress(OSError):
        (root / change.name).unlink()
    if change.old_mode == ABSENT:
        with suppress(OSError):
            for folder in Path(change.name).parents[:-1]:
                (root / folder).rmdir()
