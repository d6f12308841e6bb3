"""Stores copies of artifacts.

Each take (version) of a file has a folder, named by its key, for the copy and its previews.
"""

import hashlib
import logging
import os
import secrets
import shutil
import time
from collections.abc import Collection
from pathlib import Path
from typing import BinaryIO

from artifacts.safe_open import fingerprint
from ccbridge.core import paths
from ccbridge.core.atomic_files import replacing_by_path
from ccbridge.core.copying import chunks, clone_or_copy

logger = logging.getLogger(__name__)

MAX_COPY_BYTES = 2 * 1024**3
MIN_FREE_BYTES = 1024**3
"""A copy must leave this much free on the disk."""
ORPHAN_SECONDS = 6 * 3600
"""A copy is made before its row, so one younger than this may belong to a Run that is just ending."""

_COMPARED_BYTES = 64 * 1024**2


def take_folder(key: str) -> Path:
    return paths.data_folder() / "artifacts" / key


def copy_path(key: str) -> Path:
    return take_folder(key) / "original"


def has_room_for(size: int) -> bool:
    return shutil.disk_usage(paths.folder("artifacts")).free - size >= MIN_FREE_BYTES


def save_copy(file: BinaryIO, source: Path) -> str:
    """Keeps a copy if it can, and returns the take's key either way."""
    status = os.fstat(file.fileno())
    identity = os.fsencode(source) + f"\0{fingerprint(file)}\0{status.st_ctime_ns}".encode()
    key = hashlib.sha256(identity).hexdigest()[:32]
    try:
        if copy_path(key).exists() and not _has_same_content(copy_path(key), file, status.st_size):
            key = secrets.token_hex(16)
        os.utime(paths.folder("artifacts", key))
        if not copy_path(key).exists():
            _store(file, copy_path(key))
    except OSError as error:
        logger.warning("No copy of %s could be kept, so it is served in place: %s", source, error)
    return key


def find_orphans(keys_in_use: Collection[str]) -> list[Path]:
    """Returns the old folders of takes that are not in use, and drafts that a crash left behind."""
    root = paths.folder("artifacts")
    unused = [folder for folder in root.iterdir() if folder.is_dir() and folder.name not in keys_in_use]
    drafts = [draft for draft in root.glob("*/draft-*") if draft.parent.name in keys_in_use]
    return [path for path in (*unused, *drafts) if _is_old(path)]


def _is_old(path: Path) -> bool:
    try:
        return time.time() - path.stat().st_mtime > ORPHAN_SECONDS
    except FileNotFoundError:
        return False


def _has_same_content(copy: Path, file: BinaryIO, size: int) -> bool:
    # A small file can be rewritten within one tick of the disk's clock, which its times would not show.
    if size > _COMPARED_BYTES:
        return True
    with copy.open("rb") as kept:
        return all(chunk == kept.read(len(chunk)) for chunk in chunks(file, size))


def _store(file: BinaryIO, target: Path) -> None:
    with replacing_by_path(target) as draft:
        clone_or_copy(file, draft, may_copy=lambda size: size <= MAX_COPY_BYTES and has_room_for(size))
