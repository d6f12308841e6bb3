"""Opens a file without following links, in a folder that a job can change."""

import errno
import os
import stat
from pathlib import Path
from typing import BinaryIO

_FOLDER = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY


def open_regular(folder: Path, relative: Path) -> BinaryIO:
    """Opens a regular file. Raises OSError for a link at any step below `folder`, a pipe or a device."""
    parent = os.open(folder, _FOLDER)
    try:
        for name in relative.parts[:-1]:
            parent, above = os.open(name, _FOLDER | os.O_NOFOLLOW, dir_fd=parent), parent
            os.close(above)
        descriptor = os.open(relative.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
    finally:
        os.close(parent)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "Not a regular file", str(relative))
    return os.fdopen(descriptor, "rb")
