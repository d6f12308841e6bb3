"""This module prepares a job's throwaway home folder. The job writes there, so no link is followed."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def make_mount_point(home: Path, name: Path, *, is_folder: bool) -> None:
    with _opened(home, name.parent) as folder:
        _make(folder, name.name, stat.S_IFDIR if is_folder else stat.S_IFREG)


def make_link(home: Path, name: Path, target: str) -> None:
    with _opened(home, name.parent) as folder:
        with suppress(OSError):
            if os.readlink(name.name, dir_fd=folder) == target:
                return
        _move_aside(folder, name.name)
        with suppress(FileExistsError):  # A preview and a runner may start at once.
            os.symlink(target, name.name, dir_fd=folder)


@contextmanager
def _opened(home: Path, inner: Path) -> Iterator[int]:
    """Makes the folder `inner` in `home`, and opens it."""
    home.mkdir(parents=True, exist_ok=True)
    home.chmod(0o700)
    folder = os.open(home, os.O_DIRECTORY)
    try:
        for name in inner.parts:
            _make(folder, name, stat.S_IFDIR)
            folder, outer = os.open(name, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder), folder
            os.close(outer)
        yield folder
    finally:
        os.close(folder)


def _make(folder: int, name: str, kind: int) -> None:
    with suppress(FileNotFoundError):
        if stat.S_IFMT(os.lstat(name, dir_fd=folder).st_mode) == kind:
            return
        _move_aside(folder, name)
    with suppress(FileExistsError):
        if kind == stat.S_IFDIR:
            os.mkdir(name, dir_fd=folder)
        else:
            os.close(os.open(name, os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder))


def _move_aside(folder: int, name: str) -> None:
    with suppress(FileNotFoundError):
        os.rename(name, f"replaced-{secrets.token_hex(4)}", src_dir_fd=folder, dst_dir_fd=folder)
