"""Opens a path that has been checked, so that nothing swapped in since can lead elsewhere."""

import errno
import os
import stat
from pathlib import Path
from typing import BinaryIO

from artifacts import problems
from artifacts.problems import Unservable

# O_PATH, where there is one, passes through a folder that may be entered but not listed.
_FOLDER_FLAGS = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
# O_NONBLOCK: a FIFO swapped in after the look would otherwise wait for a writer.
_FILE_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
_PROBLEMS = {
    errno.ENOENT: problems.MISSING,
    errno.ENOTDIR: problems.MISSING,
    errno.ENAMETOOLONG: problems.MISSING,
    errno.ELOOP: problems.REPLACED_BY_LINK,
}


def open_without_links(path: Path) -> BinaryIO:
    """Opens the regular file at an absolute `path`, and refuses a link at any step of it."""
    try:
        folder = _open_folder(path.parent)
        try:
            return _open_file(path.name or ".", folder)
        finally:
            os.close(folder)
    except OSError as error:
        raise Unservable(_PROBLEMS.get(error.errno or 0, problems.UNREADABLE)) from error


def path_of(file: BinaryIO) -> str:
    """Returns a path that names the open file itself, for code that accepts only a path."""
    return f"/dev/fd/{file.fileno()}"


def fingerprint(file: BinaryIO) -> str:
    """Returns a value that changes when the file is rewritten or replaced, but not with its permissions."""
    status = os.fstat(file.fileno())
    return f"{status.st_size:x}-{status.st_mtime_ns:x}-{status.st_ino:x}"


def _open_folder(path: Path) -> int:
    folder = os.open("/", _FOLDER_FLAGS)
    for name in path.parts[1:]:
        parent = folder
        try:
            if stat.S_ISLNK(os.lstat(name, dir_fd=parent).st_mode):
                raise Unservable(problems.REPLACED_BY_LINK)
            folder = os.open(name, _FOLDER_FLAGS, dir_fd=parent)
        finally:
            os.close(parent)
    return folder


def _open_file(name: str, folder: int) -> BinaryIO:
    # Looked at first, since merely opening a device can have an effect.
    _require_ordinary(os.lstat(name, dir_fd=folder))
    descriptor = os.open(name, _FILE_FLAGS, dir_fd=folder)
    try:
        _require_ordinary(os.fstat(descriptor))
    except BaseException:
        os.close(descriptor)
        raise
    return os.fdopen(descriptor, "rb")


def _require_ordinary(status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        known = {stat.S_IFDIR: problems.FOLDER, stat.S_IFLNK: problems.REPLACED_BY_LINK}
        raise Unservable(known.get(stat.S_IFMT(status.st_mode), problems.SPECIAL))
