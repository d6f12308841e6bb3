"""This module tells the changes that a checkout or `setup` leaves in a worktree from the job's own."""

import hashlib
import json
import os
import re
import stat
import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ccbridge.core.nofollow import open_regular
from repos.git.checkout import CheckoutStatus
from repos.git.command import Git

_MAX_RECORDED = 1000


def record(worktree: Path, status: CheckoutStatus, file: Path) -> None:
    """Stores a digest of each dirty file, which still matches if a tool writes the same lock file again."""
    untracked = set(status.untracked)
    names = sorted(status.dirty, key=lambda name: (name in untracked, name.count("/")))[:_MAX_RECORDED]
    file.write_text(json.dumps({name: _digest(worktree, name) for name in names}), encoding="utf-8")


def unchanged(worktree: Path, names: Collection[str], file: Path) -> set[str]:
    """Returns those of `names` that are as `record` found them."""
    known = json.loads(file.read_text(encoding="utf-8")) if names and file.exists() else {}
    return {name for name in names if known.get(name) and known[name] == _digest(worktree, name)}


def as_checked_out(git: Git, names: Collection[str], scratch: Path) -> set[str]:
    """Returns the files that are as git writes them, yet look edited through a filter or line endings."""
    if not names or not scratch.is_dir():
        return set()
    with tempfile.TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True) as folder:
        listed = b"".join(os.fsencode(name) + b"\0" for name in names)
        git.attempt("checkout-index", "-z", "--stdin", f"--prefix={folder}/", stdin=listed)
        fresh = {name: _digest(Path(folder), name) for name in names}
    return {
        name for name in names if fresh[name] not in ("", "absent") and fresh[name] == _digest(git.path, name)
    }


def ignore_links(main: Git, worktree: Path, untracked: Collection[str]) -> bool:
    """Ignores each link whose name the checkout ignores as a folder, and returns whether there was any.

    A pattern such as `node_modules/` does not match a link, so `git add -A` would commit it.
    """
    links = [name for name in untracked if (worktree / name).is_symlink() and "\n" not in name]
    ignored = [
        n for n in links if main.attempt("--no-literal-pathspecs", "check-ignore", "-q", "--", f"{n}/").ok
    ]
    if ignored:
        exclude = Path(main.run("rev-parse", "--path-format=absolute", "--git-path", "info/exclude").text)
        exclude.parent.mkdir(exist_ok=True)
        patterns = ("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", name) for name in ignored)
        with exclude.open("ab") as end:
            end.write(os.fsencode("\n".join(["", "# Linked by cc-bridge's `setup`", *patterns, ""])))
    return bool(ignored)


def _digest(folder: Path, name: str) -> str:
    """Returns a digest of a file or a link, or "" for anything else."""
    path = folder / name
    if not os.path.lexists(path):
        return "absent"
    with suppress(OSError):
        if path.is_symlink():
            return f"link:{path.readlink()}"
        with open_regular(folder, Path(name)) as file:
            is_executable = bool(os.fstat(file.fileno()).st_mode & stat.S_IXUSR)
            return f"{is_executable}:{hashlib.file_digest(file, 'sha256').hexdigest()}"  # type: ignore[call-overload]
    return ""
