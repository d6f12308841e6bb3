"""A manifest lists every file of a checkpoint, and where its content is kept.

A repo's latest manifest is also its stat cache: a file whose signature is unchanged is not read again.
"""

import json
import stat
import time
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from repos.checkpoints.scan import CTIME, MODE, SIZE, Scan, Signature, open_file, read_link, scan
from repos.checkpoints.store import Store, content_key, link_key, write_json
from repos.checkpoints.tracked import Tracked

TOO_LARGE, UNREADABLE = "too_large", "unreadable"
_SECOND, _TICK = 10**9, 20 * 10**6


class Entry(NamedTuple):
    signature: Signature
    key: str
    """It is empty for a file that is unprotected."""
    place: str
    """It is "git", "clone", "copy" or "link", or else says why the file is unprotected."""
    link: str = ""


@dataclass(frozen=True)
class Scope:
    roots: list[str]
    skipped: list[str]
    limit: int
    """Copies stop at this many bytes."""


@dataclass(frozen=True)
class Summary:
    scope: Scope
    digest: str
    head: str
    store_changed_at: int
    caches: list[str]
    unprotected: dict[str, str]
    """It gives the reason for each file or folder that could not be kept."""


class Manifest:
    """Reads a manifest file. Its first line is a summary, which is all that an unchanged folder needs."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def summary(self) -> Summary:
        with self.path.open("rb") as file:
            stored = json.loads(file.readline())
        return Summary(**{**stored, "scope": Scope(**stored["scope"])})

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return {name: Entry(tuple(row[0]), *row[1:]) for name, row in self._line(2).items()}

    @cached_property
    def folders(self) -> dict[str, int]:
        return self._line(1)

    def _line(self, number: int) -> dict:
        return json.loads(self.path.read_bytes().splitlines()[number])


def update_manifest(path: Path, base: Path, scope: Scope, store: Store, tracked: Tracked, head: str) -> None:
    """Keeps every file in `scope` that git lacks, and makes the manifest at `path` say so."""
    found, last = scan(base, scope.roots, scope.skipped), _readable(Manifest(path))
    digest = found.digest()
    git_has_all = bool(last and tracked.follows(head, last.summary.head))
    if last and git_has_all and _is_current(last.summary, scope, digest, store):
        return
    _wait_out_clock_tick(found)
    known = _still_kept(last, store, git_has_all) if last else {}
    entries = _keep_all(found, known, _Keeper(base, store, tracked.tree(head), scope.limit))
    store.sync()
    unprotected = {name: entry.place for name, entry in entries.items() if not entry.key}
    unprotected |= dict.fromkeys(found.unreadable, UNREADABLE)
    summary = Summary(scope, digest, head, _changed_at(store), found.caches, unprotected)
    write_json(path, asdict(summary), found.folders, entries)


def _readable(manifest: Manifest) -> Manifest | None:
    try:
        return manifest if manifest.summary else None
    except (OSError, ValueError, TypeError, KeyError):
        return None


def _changed_at(store: Store) -> int:
    return store.objects.stat().st_mtime_ns


def _is_current(summary: Summary, scope: Scope, digest: str, store: Store) -> bool:
    now = replace(summary, scope=scope, digest=digest, store_changed_at=_changed_at(store))
    return now == summary and UNREADABLE not in summary.unprotected.values()


def _still_kept(last: Manifest, store: Store, git_has_all: bool) -> dict[str, Entry]:
    stored = {path.name for path in store.objects.iterdir()}
    return {
        name: entry
        for name, entry in last.entries.items()
        if entry.key in stored or entry.place == "link" or (entry.place == "git" and git_has_all)
    }


def _wait_out_clock_tick(found: Scan) -> None:
    """Waits until any further write must change a ctime, since two writes in one tick get the same."""
    now = time.time_ns()
    times = (signature[CTIME] for signature in found.files.values())
    newest = max((each for each in times if each <= now), default=0)
    tick = _TICK if newest % _SECOND else 2 * _SECOND  # Some disks count whole seconds, or two.
    time.sleep(max(0, newest + tick - now) / _SECOND)


class _Keeper:
    """Keeps files one by one, and counts what is left of the limit."""

    def __init__(self, base: Path, store: Store, tree: dict[str, tuple[int, str]], limit: int) -> None:
        self.base, self.store, self.tree, self.left = base, store, tree, limit
        self._counted: set[str] = set()

    def keep(self, name: str, signature: Signature) -> Entry | None:
        try:
            return self._read(name, signature)
        except FileNotFoundError:
            return None
        except OSError:
            return Entry(signature, "", UNREADABLE)

    def count(self, entry: Entry) -> None:
        if entry.place == "copy" and entry.key not in self._counted:
            self._counted.add(entry.key)
            self.left -= entry.signature[SIZE]

    def _read(self, name: str, signature: Signature) -> Entry:
        if stat.S_ISLNK(signature[MODE]):
            target = read_link(self.base / name)
            return Entry(signature, link_key(target), "link", target)
        with open_file(self.base / name) as file:
            # The bytes decide. `git status` can be told to look away, and a filter may change them.
            if name in self.tree and content_key(file) == self.tree[name][1]:
                return Entry(signature, self.tree[name][1], "git")
            key, how = self.store.add(file, limit=self.left)
        return Entry(signature, key, how or TOO_LARGE)


def _keep_all(found: Scan, known: dict[str, Entry], keeper: _Keeper) -> dict[str, Entry]:
    entries = {}
    for name, signature in sorted(found.files.items(), key=lambda item: item[1][SIZE]):
        entry = known.get(name)
        if not entry or entry.signature != signature:
            entry = keeper.keep(name, signature)
        if entry:
            keeper.count(entry)
            entries[name] = entry
    return entries
