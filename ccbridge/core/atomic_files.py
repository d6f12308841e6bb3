"""Replaces a file in one step, so that a reader sees either the old one or the whole new one."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def replacing(target: Path, mode: int = 0o600, *, durable: bool = True) -> Iterator[IO[bytes]]:
    """Yields a file that replaces `target` if the block succeeds. A `durable` one outlasts a power cut."""
    descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=".ccbridge-", suffix=".part")
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fchmod(descriptor, mode)
            if durable:
                os.fsync(descriptor)
        Path(draft).replace(target)
    finally:
        Path(draft).unlink(missing_ok=True)


def write_atomically(path: Path, text: str, mode: int = 0o600) -> Path:
    """Writes a small file that another process may be reading or writing too, and returns its path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path, mode, durable=False) as file:
        file.write(os.fsencode(text))
    return path


@contextmanager
def replacing_by_path(target: Path) -> Iterator[Path]:
    """Yields a path to write to, as a program needs one. That file then becomes `target`, read-only."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f"draft-{secrets.token_hex(8)}-{target.name}")
    try:
        yield draft
        if draft.exists():
            draft.chmod(0o400)
            with draft.open("rb") as written:
                os.fsync(written.fileno())
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
