"""This module stores each content once for a repo, under the id that git would give it."""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from ccbridge.core import locks, paths
from ccbridge.core.copying import chunks, clone_or_copy

_LEAST_FREE_BYTES, _AMPLE_FREE_BYTES = 16 * 1024**2, 1024**3
_MOST_SINGLE_SYNCS = 200


class StoreError(Exception):
    """Says that the store could not be written to, as opposed to a file that could not be read."""


def root() -> Path:
    return paths.data_folder() / "checkpoints"


def content_key(file: BinaryIO) -> str:
    size = os.fstat(file.fileno()).st_size
    digest = hashlib.sha1(b"blob %d\0" % size, usedforsecurity=False)
    for chunk in chunks(file, size):
        digest.update(chunk)
    return digest.hexdigest()


def link_key(target: str) -> str:
    data = os.fsencode(target)
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


class Store:
    def __init__(self, repo_id: int) -> None:
        self.repo_id = repo_id
        self.folder = root() / str(repo_id)
        self.objects = self.folder / "objects"
        self._unsynced: list[Path] = []

    def lock(self) -> AbstractContextManager[object]:
        """Returns the lock that every change to the store needs, and makes the store on first use."""
        for folder in (root(), self.folder, self.objects):
            folder.mkdir(mode=0o700, exist_ok=True)
        return locks.locked(f"checkpoints-{self.repo_id}")

    def path(self, key: str) -> Path:
        return self.objects / key

    def has(self, key: str) -> bool:
        return bool(key) and self.path(key).is_file()

    def add(self, file: BinaryIO, *, limit: float = float("inf")) -> tuple[str, str]:
        """Returns the content's key and "clone" or "copy". Both are empty if a copy would exceed `limit`."""
        with self.draft() as draft:
            how = clone_or_copy(file, draft, may_copy=lambda size: size <= limit and self._require_room(size))
            return (self.adopt(draft), how) if how else ("", "")

    @contextmanager
    def draft(self) -> Iterator[Path]:
        draft = self.objects / f"draft-{secrets.token_hex(8)}"
        try:
            yield draft
        except OSError as error:
            raise StoreError(error.strerror) from error
        finally:
            draft.unlink(missing_ok=True)

    def adopt(self, draft: Path) -> str:
        """Moves a draft into the store and returns its key. The draft is hashed, as the source may change."""
        draft.chmod(0o400)
        with draft.open("rb") as file:
            key = content_key(file)
        # A power cut may have left an earlier copy short.
        if not self.has(key) or self.path(key).stat().st_size != draft.stat().st_size:
            self._unsynced.append(draft.replace(self.path(key)))
        return key

    def sync(self) -> None:
        """Makes sure that all that was added is on the disk, before anything relies on it."""
        added, self._unsynced = self._unsynced, []
        if len(added) > _MOST_SINGLE_SYNCS:
            os.sync()
        elif added:
            for path in (*added, self.objects):
                _fsync(path)

    def _require_room(self, size: int) -> bool:
        to_spare = min(max(size, _LEAST_FREE_BYTES), _AMPLE_FREE_BYTES)
        if shutil.disk_usage(self.objects).free - size < to_spare:
            raise StoreError("No space left on device")
        return True


def read_json(path: Path, default: Any) -> Any:
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return default


def write_json(path: Path, *values: Any) -> None:
    """Replaces a file atomically and durably, with one value on each line."""
    draft = path.with_name(f"draft-{path.name}")  # A fixed name, so that kills cannot pile up large drafts.
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        file.writelines(json.dumps(value, separators=(",", ":")) + "\n" for value in values)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def _fsync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
