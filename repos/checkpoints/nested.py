"""This module finds the nested repos that have lost history. It runs no git, as a job wrote their config."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from repos.checkpoints.checkpoint import Checkpoint
from repos.checkpoints.scan import open_file
from repos.checkpoints.store import Store

_OBJECTS = re.compile(
    r"(?P<git>(?:.*?/)??\.git)/(?:.*/)?objects/"
    r"(?:(?P<loose>[0-9a-f]{2}/(?:[0-9a-f]{38}|[0-9a-f]{62}))|pack/\w+-(?P<pack>[0-9a-f]{40,64})\.pack)"
)
_INDEX_MAGIC, _INDEX_IDS_AT = b"\xfftOc\0\0\0\2", 8 + 256 * 4


def repos_that_lost_objects(checkpoint: Checkpoint, store: Store, present: Collection[str]) -> set[str]:
    """Returns each `.git` that lacks an object which it had. One that was only packed is not lost."""
    base, entries = checkpoint.base, checkpoint.manifest.entries
    gone: dict[str, set[bytes]] = {}
    for file in _object_files(entries.keys() - present):
        if not os.path.lexists(base / file.string):
            index = entries.get(_index_of(file))
            ids = _ids(file, store.path(index.key if index else "").resolve())
            # A pack whose index was not kept may have held anything.
            gone.setdefault(file["git"], set()).update(ids or [b"unknown"])
    for file in _object_files(present if gone else ()):
        if missing := gone.get(file["git"]):
            missing.difference_update(_ids(file, base / _index_of(file)))
    return {git for git, missing in gone.items() if missing}


def _object_files(names: Collection[str]) -> list[re.Match[str]]:
    return [match for name in names if "/objects/" in name and (match := _OBJECTS.fullmatch(name))]


def _index_of(file: re.Match[str]) -> str:
    return f"{file.string.removesuffix('.pack')}.idx"


def _ids(file: re.Match[str], index: Path) -> list[bytes]:
    """Returns the id of a loose object, or those that a pack's index lists."""
    if file["loose"]:
        return [bytes.fromhex(file["loose"].replace("/", ""))]
    try:
        with open_file(index) as opened:
            data = opened.read()
    except OSError:
        return []
    if not data.startswith(_INDEX_MAGIC):
        return []
    count, width = int.from_bytes(data[_INDEX_IDS_AT - 4 : _INDEX_IDS_AT]), len(file["pack"]) // 2
    ids = data[_INDEX_IDS_AT : _INDEX_IDS_AT + count * width]
    return [ids[at : at + width] for at in range(0, len(ids), width)]
