"""This module holds the checkpoint of a Run in progress, which says who changed a file since."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from repos.checkpoints.authorship import Claims
from repos.checkpoints.calls import Author, CallTimes
from repos.checkpoints.manifest import Manifest
from repos.checkpoints.neighbours import Neighbour
from repos.checkpoints.scan import CTIME, INODE, MTIME, Signature, is_finder_file, scan, signature_of
from repos.checkpoints.tracked import Tracked


@dataclass(frozen=True)
class Start:
    """Holds what a checkpoint knows beside its manifest."""

    at: int
    """No file that is written later carries an earlier time."""
    id: int
    run: int | None
    head: str
    staged: dict[str, tuple[int, str]]
    unprotected: dict[str, str]
    roots: list[str] = field(default_factory=list)
    """These are the absolute paths that the checkpoint covers."""


@dataclass(frozen=True)
class Checkpoint:
    job: str
    base: Path
    start: Start
    manifest: Manifest
    calls: CallTimes
    claims: Claims
    tracked: Tracked
    neighbours: list[Neighbour]

    def author(self, name: str, *, was_jobs: bool = False) -> Author:
        """Returns whose work a file holds, given that it had no edit of the owner's that git showed.

        `was_jobs` says that the job is known to have left the file so before the checkpoint.
        """
        entry, now = self.manifest.entries.get(name), signature_of(self.base / name)
        before = entry.signature if entry else None
        if is_finder_file(name):
            return Author.OWNER
        if claim := self.claims.get(name, before):
            earlier = claim.author_for(self.job)
        elif entry and not was_jobs and not self.tracked.key(self.start.head, name):
            return Author.OWNER
        else:
            earlier = Author.JOB
        if now == before or (was_jobs and now and not entry and now[CTIME] < self.start.at):
            return earlier
        latest = self.writer(name, now)
        return Author.UNCERTAIN if latest == Author.JOB and claim and not claim.is_certain else latest

    def made(self, name: str) -> bool:
        """Tells whether the job created this file, or this folder and all in it."""
        found = scan(self.base, [name], [], with_caches=True)
        if found.unreadable or not (found.files or name not in self.manifest.folders):
            return False
        files = [each for each in found.files if each == name or not is_finder_file(each)]
        return all(
            self._is_new(each, found.files[each]) and self.author(each) == Author.JOB for each in files
        )

    def _is_new(self, name: str, now: Signature) -> bool:
        if entry := self.manifest.entries.get(name):
            claim = self.claims.get(name, entry.signature)
            return bool(claim and claim.is_made_by(self.job))
        return now[CTIME] >= self.start.at and not self.is_unprotected_file(now)

    def is_unprotected_file(self, now: Signature) -> bool:
        """Recognises an unprotected file under any name, since moving it does not make it the job's."""
        return now[INODE] in self._unprotected_inodes

    @cached_property
    def _unprotected_inodes(self) -> set[int]:
        entries = self.manifest.entries
        return {entries[name].signature[INODE] for name in self.start.unprotected if name in entries}

    def writer(self, name: str, now: Signature | None) -> Author:
        """Returns who last changed a file that differs from the checkpoint."""
        if is_finder_file(name) or (now and self._was_overlooked(now)):
            return Author.OWNER
        if now and now[CTIME] >= self.start.at:
            # A `chmod` or a move by the job does not make the owner's new content its own.
            is_recent = self.start.at <= now[MTIME] < now[CTIME]
            if is_recent and (author := self._author_at(name, now[MTIME])) != Author.JOB:
                return Author.UNCERTAIN if name in self.manifest.entries else author
            return self._author_at(name, now[CTIME])
        # Only a folder shows when a file was deleted or moved with it, and only its latest change.
        moment = self._folder_changed_at(name)
        author = self._author_at(name, moment)
        return Author.UNCERTAIN if author == Author.OWNER and self.calls.any_before(moment) else author

    def _author_at(self, name: str, moment: int) -> Author:
        """Returns who was at work at that moment. It is uncertain if another job could write there too."""
        author = self.calls.author_at(moment)
        others = (each.calls.author_at(moment) for each in self.neighbours if each.covers(self.base / name))
        is_shared = author == Author.JOB and any(other != Author.OWNER for other in others)
        return Author.UNCERTAIN if is_shared else author

    def _was_overlooked(self, now: Signature) -> bool:
        """Tells whether an old file came while the checkpoint was taken, or lay where it did not look."""
        return now[CTIME] < self.start.at and now[INODE] not in self._inodes

    @cached_property
    def _inodes(self) -> set[int]:
        return {entry.signature[INODE] for entry in self.manifest.entries.values()}

    def _folder_changed_at(self, name: str) -> int:
        for folder in (self.base / name).parents:
            if os.path.lexists(folder) and (moment := folder.lstat().st_ctime_ns) >= self.start.at:
                return moment
        return 0
