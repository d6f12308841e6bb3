"""This module measures the stores, frees the copies that nothing needs, and exports a deleted job's."""

import os
import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from ccbridge.core.copying import clone_or_copy
from repos.checkpoints.history import RUN, History, Record, Version, is_at
from repos.checkpoints.job import HISTORY, LATEST_OF_CHECKOUT, LATEST_OF_EXTRA_PATHS, MANIFEST, JobCheckpoints
from repos.checkpoints.manifest import Manifest
from repos.checkpoints.store import Store, root


@dataclass(frozen=True)
class Amount:
    files: int = 0
    size: int = 0

    @classmethod
    def of(cls, paths: Collection[Path]) -> "Amount":
        return cls(len(paths), sum(_size(path) for path in paths))

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.files + other.files, self.size + other.size)

    def __str__(self) -> str:
        return f"{self.files:,} {'copy' if self.files == 1 else 'copies'} ({self.size / 10**6:,.1f} MB)"


def stores() -> list[Store]:
    return [Store(int(folder.name)) for folder in sorted(root().glob("*")) if folder.name.isdecimal()]


def amount_in(store: Store) -> Amount:
    return Amount.of(list(store.objects.glob("*")))


def latest_unprotected(store: Store) -> list[str]:
    manifests = map(Manifest, _latest_manifests(store))
    return sorted({name for manifest in manifests for name in manifest.summary.unprotected})


def missing_copies(store: Store) -> list[str]:
    """Returns the names of files with a version that should be in the store, and is not."""
    return sorted({name for name, key in _versions(store) if not store.has(key)})


def remove_unused_copies(repo_ids: Collection[int], *, dry_run: bool = False) -> Amount:
    """Removes the copies that no job and no latest checkpoint of those repos refers to."""
    freed = Amount()
    for store in stores():
        with store.lock():
            latest = _latest_manifests(store)
            stale = [] if store.repo_id in repo_ids else latest
            try:
                needed = _needed(store, {*latest, *store.folder.glob(f"jobs/*/{MANIFEST}")} - set(stale))
            except (ValueError, LookupError, TypeError):
                continue  # A damaged record may refer to any copy. `doctor` reports it.
            unused = [path for path in store.objects.iterdir() if path.name not in needed]
            freed += Amount.of(unused)
            for path in [] if dry_run else [*stale, *unused]:
                path.unlink()
    return freed


def export_only_copies(checkpoints: JobCheckpoints, folder: Path) -> bool:
    """Writes out each only copy that the job did not itself make, and tells whether there was any."""
    base, tracked = checkpoints.base, checkpoints.tracked
    earlier = (each for each in checkpoints.history().records if each.before and not each.is_jobs_own)
    records = [each for each in earlier if checkpoints.can_restore(each)]
    in_git = {key for _mode, key in tracked.tree(tracked.head()).values()} if records else set()
    shutil.rmtree(draft := folder.with_name(f"draft-{folder.name}"), ignore_errors=True)
    for record in records:
        if record.before and record.before.key not in in_git and not is_at(record.before, base / record.name):
            _export(checkpoints.store, record.before, _free_path(draft, record))
    if not draft.exists():
        return False
    draft.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)  # Only a deletion that failed after its export leaves one.
    draft.rename(folder)
    return True


def _free_path(folder: Path, record: Record) -> Path:
    name = record.name.lstrip("/")
    path = folder / f"before-run-{record.run}" / name
    is_taken = os.path.lexists(path) or any(parent.is_file() for parent in path.parents)
    return folder / f"version-{record.id}" / name if is_taken or record.source != RUN else path


def _export(store: Store, version: Version, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if version.link:  # It is written as text, so that nothing exported after it can go through it.
        target.write_bytes(os.fsencode(version.link))
        return
    with store.path(version.key).open("rb") as kept:
        clone_or_copy(kept, target)


def _latest_manifests(store: Store) -> list[Path]:
    paths = (store.folder / name for name in (LATEST_OF_CHECKOUT, LATEST_OF_EXTRA_PATHS))
    return [path for path in paths if path.exists()]


def _needed(store: Store, manifests: Collection[Path]) -> set[str]:
    listed = {entry.key for path in manifests for entry in Manifest(path).entries.values()}
    return listed | {key for _name, key in _versions(store)}


def _versions(store: Store) -> Iterator[tuple[str, str]]:
    for path in store.folder.glob(f"jobs/*/{HISTORY}"):
        for record in History(path).records:
            if record.before and record.before.key and not record.before.link:
                yield record.name, record.before.key


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:  # It was a draft.
        return 0
