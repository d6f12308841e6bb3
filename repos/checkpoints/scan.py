"""This module lists the files in a job's writable folders, at one `stat` for each.

A file's name is relative if it lies in the workspace, and absolute otherwise.
"""

import hashlib
import marshal
import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from ccbridge.core.nofollow import open_regular

Signature = tuple[int, int, int, int, int]
"""It holds a file's mode, size, mtime, ctime and inode. No program can set the ctime back."""
MODE, SIZE, MTIME, CTIME, INODE = range(5)

_CACHE_NAMES = frozenset(
    {
        *("node_modules", ".venv", "__pycache__", ".cache", ".pytest_cache", ".mypy_cache", ".ruff_cache"),
        *(".tox", ".nox", ".parcel-cache", ".turbo", ".next"),
    }
)
_CACHE_MARKERS = ("CACHEDIR.TAG", "pyvenv.cfg")
_FINDER_FILES = (".DS_Store", "Thumbs.db")
_FOLDER_FLAGS = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def is_finder_file(name: str) -> bool:
    """Tells whether a file manager writes this file by itself."""
    last = name.rpartition("/")[2]
    return last in _FINDER_FILES or last.startswith("._")


def name_of(path: str, base: Path) -> str:
    return os.path.relpath(path, base) if Path(path).is_relative_to(base) else path


def printable(name: str) -> str:
    """Returns a name as text, with each byte that is not UTF-8 written as an escape."""
    return os.fsencode(name).decode(errors="backslashreplace")


def signature_of(path: Path) -> Signature | None:
    """Returns None if there is no file or link at `path`."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    if not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
        return None
    return status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def read_link(path: Path) -> str:
    return os.readlink(path)  # noqa: PTH115 (pathlib would tidy the target)


def open_file(path: Path) -> BinaryIO:
    """Opens a regular file, and follows no link on the way to it."""
    return open_regular(Path("/"), path.relative_to("/"))


@dataclass
class Scan:
    files: dict[str, Signature] = field(default_factory=dict)
    folders: dict[str, int] = field(default_factory=dict)
    """It maps each folder's name to its permissions."""
    caches: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)

    def digest(self) -> str:
        # Later formats of marshal depend on reference counts.
        data = marshal.dumps((self.files, self.folders, self.caches, self.unreadable), 2)
        return hashlib.sha1(data, usedforsecurity=False).hexdigest()


def scan(base: Path, roots: Iterable[str], skipped: Iterable[str], *, with_caches: bool = False) -> Scan:
    """Lists the files and links in `roots`, apart from caches and the names in `skipped`."""
    found, roots, skipped = Scan(), list(roots), set(skipped)
    closed = skipped.union(roots)
    for root in roots:
        if signature := signature_of(base / root):
            found.files[root] = signature
            continue
        pending = [root]
        while pending:
            folder = pending.pop()
            try:
                inner = _read_folder(found, base, folder, skip_cache=not with_caches and folder != root)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                found.unreadable.append(folder)
                continue
            pending += [name for name in inner if name not in closed]
    for name in skipped:
        found.files.pop(name, None)
    return found


def _read_folder(found: Scan, base: Path, folder: str, *, skip_cache: bool) -> list[str]:
    """Adds one folder's files to `found`, and returns its subfolders."""
    if skip_cache and folder.rpartition("/")[2] in _CACHE_NAMES:
        found.caches.append(folder)
        return []
    prefix = "" if folder == "." else f"{folder}/"
    descriptor = os.open(base / folder, _FOLDER_FLAGS)
    try:
        files, subfolders = _stat_entries(descriptor, prefix)
        permissions = stat.S_IMODE(os.fstat(descriptor).st_mode)
    finally:
        os.close(descriptor)
    if skip_cache and any(prefix + marker in files for marker in _CACHE_MARKERS):
        found.caches.append(folder)
        return []
    found.files.update(files)
    found.folders[folder] = permissions
    return subfolders


def _stat_entries(folder: int, prefix: str) -> tuple[dict[str, Signature], list[str]]:
    files, subfolders = {}, []
    for name in os.listdir(folder):
        try:
            status = os.lstat(name, dir_fd=folder)
        except FileNotFoundError:
            continue
        mode = status.st_mode
        if stat.S_ISREG(mode) or stat.S_ISLNK(mode):
            files[prefix + name] = mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
        elif stat.S_ISDIR(mode):
            subfolders.append(prefix + name)
    return files, subfolders
