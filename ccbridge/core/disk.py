"""Detects a full disk, and reserves enough space to record that it is full."""

import os
import shutil
from contextlib import suppress

from ccbridge.core import paths
from ccbridge.core.language import gettext as _

_RESERVE_BYTES = 4 * 1024 * 1024


def full_message() -> str:
    return _(
        "The disk that holds the data folder is full; free some space (`ccbridge cleanup` helps), then reply."
    )


def _free_bytes() -> int:
    return shutil.disk_usage(paths.data_folder()).free


def is_full() -> bool:
    return _free_bytes() < 2 * _RESERVE_BYTES


def maintain_reserve() -> None:
    """Keeps a file that is given up when the disk fills, so that the database can still be written."""
    reserve = paths.run_file("reserve")
    if is_full():
        reserve.unlink(missing_ok=True)
    elif not reserve.exists() and _free_bytes() > 4 * _RESERVE_BYTES:
        with suppress(OSError):
            reserve.write_bytes(os.urandom(_RESERVE_BYTES))
