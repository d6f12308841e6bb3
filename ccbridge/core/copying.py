"""Copies an open file, as a copy-on-write clone where the disk can make one."""

import ctypes
import fcntl
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, Literal

_CHUNK = 1024**2
_FICLONE = 0x40049409
_MAC_AT_FDCWD, _MAC_CLONE_NOOWNERCOPY = -2, 2


def clone_or_copy(
    file: BinaryIO,
    target: Path,
    *,
    may_copy: Callable[[int], bool] = lambda size: True,
    dir_fd: int | None = None,
) -> Literal["clone", "copy"] | None:
    """Creates `target` and returns how. If it cannot clone, it copies only a size that `may_copy` accepts."""
    if _clone(file, target, dir_fd):
        return "clone"
    if not may_copy(size := os.fstat(file.fileno()).st_size):
        return None
    with _create(target, dir_fd) as copy:
        copy.writelines(chunks(file, size))
    return "copy"


def chunks(file: BinaryIO, size: int) -> Iterator[bytes]:
    """Yields at most `size` bytes, even if the file is still growing."""
    file.seek(0)
    while chunk := file.read(min(size, _CHUNK)):
        size -= len(chunk)
        yield chunk


def _create(target: Path, dir_fd: int | None) -> BinaryIO:
    return os.fdopen(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=dir_fd), "wb")


def _clone(file: BinaryIO, target: Path, dir_fd: int | None) -> bool:
    """Tries a copy-on-write clone, which works within one disk on APFS, Btrfs, XFS and ZFS."""
    if sys.platform == "darwin":
        clone, folder = ctypes.CDLL(None).fclonefileat, _MAC_AT_FDCWD if dir_fd is None else dir_fd
        if clone(file.fileno(), folder, os.fsencode(target), _MAC_CLONE_NOOWNERCOPY) != 0:
            return False
        if dir_fd is None:
            os.chflags(target, 0)  # The clone of a file locked in the Finder is locked too.
        return True
    with _create(target, dir_fd) as copy:
        try:
            fcntl.ioctl(copy, _FICLONE, file.fileno())
        except OSError:
            os.unlink(target, dir_fd=dir_fd)
            return False
    return True
