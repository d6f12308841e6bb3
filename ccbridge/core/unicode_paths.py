"""Finds a file whose name is typed in a different Unicode form from the one on disk."""

import os
import unicodedata
from contextlib import suppress
from pathlib import Path


def nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def as_on_disk(path: Path) -> Path:
    """Returns `path` as the disk spells it.

    Linux tells NFC from NFD, and one path may mix them: a folder from a Mac, a file from a model.
    """
    if str(path).isascii() or os.path.lexists(path):
        return path
    found = Path(path.anchor)
    for name in path.parts[1:]:
        found /= name if os.path.lexists(found / name) else _other_spelling(found, name)
    return found


def _other_spelling(folder: Path, name: str) -> str:
    wanted = nfc(name)
    with suppress(OSError), os.scandir(folder) as entries:
        return next((entry.name for entry in entries if nfc(entry.name) == wanted), name)
    return name
