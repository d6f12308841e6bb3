"""This module checks and mends the links between a worktree and its repository. A check starts no process.

`git worktree repair` is not used. After a copy it follows the old links, and so changes the original.
"""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from ccbridge.core.atomic_files import replacing
from repos.git.command import Git

GIT_CRYPT_KEYS = Path("git-crypt/keys")
_PREFIX = "gitdir: "
# A job's worktree is known by the end of its path, `<job's folder>/work/.git`, wherever the data folder is.
_KNOWN_PARTS = 3


def is_linked(checkout: Path, worktree: Path) -> bool:
    """Tells whether the worktree and the repository of `checkout` each point at the other."""
    record = _target(worktree / ".git", _PREFIX)
    if not record or record.parent != _records(checkout):
        return False
    return _target(record / "gitdir") == _real(worktree) / ".git"


def recorded_path(checkout: Path, worktree: Path) -> Path | None:
    """Returns where the repository believes the worktree to be."""
    record = _record_of(checkout, worktree)
    entry = record and _target(record / "gitdir")
    return entry.parent if entry else None


def relink(main: Git, worktree: Path) -> None:
    """Links the worktree to its record in the repository, if there is one, after either has moved."""
    if (record := _record_of(main.path, worktree)) and not (worktree / ".git").is_dir():
        for parent, _folders, files in os.walk(_real(worktree)):
            if ".git" in files and Path(parent) != _real(worktree):
                _relink_submodule(main, Path(parent), record)
        _write(worktree / ".git", f"{_PREFIX}{record}")
        _write(record / "gitdir", str(_real(worktree) / ".git"))


def lock_files(checkout: Path, worktree: Path, branch: str) -> list[Path]:
    """Returns git's lock files for the worktree's index, its HEAD and its branch."""
    if not (is_linked(checkout, worktree) and (record := _target(worktree / ".git", _PREFIX))):
        return []
    return [*record.glob("*.lock"), record.parent.parent / f"refs/heads/{branch}.lock"]


def git_crypt_keys(checkout: Path) -> Path | None:
    """Returns the folder with an unlocked checkout's keys, which git-crypt keeps for each worktree."""
    keys = (_target(checkout / ".git", _PREFIX) or checkout / ".git") / GIT_CRYPT_KEYS
    return keys if keys.is_dir() else None


def copy_git_crypt_keys(keys: Path, worktree: Path) -> None:
    if record := _target(worktree / ".git", _PREFIX):
        shutil.copytree(keys, record / GIT_CRYPT_KEYS, dirs_exist_ok=True)


def _relink_submodule(main: Git, folder: Path, record: Path) -> None:
    if inner := re.search(r"/worktrees/[^/]+/(modules/.+)", _read(folder / ".git")):
        own = record / inner[1]
        if (own / "config").is_file():
            main.run("config", "--file", str(own / "config"), "core.worktree", str(folder))
            _write(folder / ".git", f"{_PREFIX}{own}")


def _record_of(checkout: Path, worktree: Path) -> Path | None:
    """Returns the record that names this very path, or else one that names it in another data folder."""
    entry = _real(worktree) / ".git"
    named = {_target(file): file.parent for file in sorted(_records(checkout).glob("*/gitdir"))}
    moved = (record for path, record in named.items() if path and _end(path) == _end(entry))
    return named.get(entry) or next(moved, None)


def _end(path: Path) -> tuple[str, ...]:
    return path.parts[-_KNOWN_PARTS:]


def _records(checkout: Path) -> Path:
    own = _target(checkout / ".git", _PREFIX) or checkout / ".git"
    return _real((_target(own / "commondir") or own) / "worktrees")


def _target(file: Path, prefix: str = "") -> Path | None:
    text = _read(file)
    return _real(file.parent / text.removeprefix(prefix)) if text and text.startswith(prefix) else None


def _read(file: Path) -> str:
    with suppress(OSError):
        if file.is_file():
            return os.fsdecode(file.read_bytes()).removesuffix("\n").replace("\0", "")
    return ""


def _write(file: Path, line: str) -> None:
    with replacing(file, 0o644, durable=False) as new:
        new.write(os.fsencode(f"{line}\n"))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
