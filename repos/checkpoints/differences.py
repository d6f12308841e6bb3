"""This module finds what has changed outside git since a checkpoint."""

import os
import stat
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cached_property

from repos.checkpoints.authorship import Claim
from repos.checkpoints.calls import Author
from repos.checkpoints.checkpoint import Checkpoint
from repos.checkpoints.history import STAGED, Record, Version, is_at
from repos.checkpoints.manifest import Entry
from repos.checkpoints.nested import repos_that_lost_objects
from repos.checkpoints.scan import MODE, MTIME, SIZE, Signature, is_finder_file, read_link, scan, signature_of
from repos.checkpoints.store import Store


class Differences:
    """Holds the records, claims and folders that come of one comparison with the disk."""

    def __init__(
        self, checkpoint: Checkpoint, store: Store, dirty: Callable[[], Collection[str]], committer: str
    ) -> None:
        self._checkpoint, self._read_dirty, self._committer = checkpoint, dirty, committer
        self._start, self._manifest, self._tracked = checkpoint.start, checkpoint.manifest, checkpoint.tracked
        self._head = self._tracked.head()
        self._in_commits = self._tracked.changed(self._start.head, self._head) if self._head else set()
        self.records: list[Record] = []
        self.claims: dict[str, Claim | None] = {}
        self.folders: dict[str, int | None] = {}
        self._compare(store)
        self.records += self._unstaged()

    def _compare(self, store: Store) -> None:
        summary = self._manifest.summary
        found = scan(self._checkpoint.base, summary.scope.roots, summary.scope.skipped)
        if found.digest() == summary.digest and not self._in_commits:
            return
        entries, folders = self._manifest.entries, self._manifest.folders
        # A folder that has come to look like a cache was not scanned, and has not gone.
        hidden = tuple(f"{folder}/" for folder in (*found.caches, *found.unreadable))
        damaged = repos_that_lost_objects(self._checkpoint, store, found.files)
        for name in sorted(entries.keys() | found.files.keys()):
            entry, now = entries.get(name), found.files.get(name)
            if not now and name.startswith(hidden):
                now = signature_of(self._checkpoint.base / name)
            differs = not entry or entry.signature != now or name in self._in_commits
            if differs and self._matters(name, damaged):
                self._note(name, entry, now)
        self.folders = {name: folders.get(name) for name in folders.keys() ^ found.folders.keys()}

    def _matters(self, name: str, damaged: Collection[str]) -> bool:
        """Leaves out the inside of a nested repo's `.git`, unless that repo was deleted or lost objects."""
        above, is_in_git, _rest = f"/{name}".partition("/.git/")
        if not is_in_git:
            return not is_finder_file(name)
        if f"{above}/.git"[1:] in damaged:
            return True
        head = f"{above}/.git/HEAD"[1:]
        return head in self._manifest.entries and not os.path.lexists(self._checkpoint.base / head)

    def _note(self, name: str, entry: Entry | None, now: Signature | None) -> None:
        checkpoint, before = self._checkpoint, _version(entry)
        claim = checkpoint.claims.get(name, entry.signature if entry else None)
        untouched = bool(entry and (entry.signature == now or is_at(before, checkpoint.base / name)))
        committed = name in self._in_commits and _as_git_shows(name) not in self._dirty
        if untouched and not committed:
            self.claims[name] = claim and claim._replace(signature=now)
            return
        tracked = self._tracked.key(self._start.head, name)
        is_outside_git = bool(before and not (tracked and before.key == tracked))
        record = Record(
            name=name,
            before=before,
            exists_after=bool(now),
            run=self._start.run,
            author=Author.JOB if untouched else checkpoint.writer(name, now),
            is_owners=is_outside_git and not (claim and claim.is_certain),
            is_jobs_own=bool(claim and claim.is_work_of(checkpoint.job)),
            tracked=tracked,
            committed=committed,
            untouched=untouched,
        )
        has_owners_work = record.author == Author.OWNER or (is_outside_git and not claim)
        self.claims[name] = None if committed or has_owners_work else self._claim(record, claim, now)
        if is_outside_git or not (committed or (record.author == Author.OWNER and not before)):
            self.records.append(record)
        if committed and now and record.author != Author.JOB and name in self._in_jobs_commits:
            self.records += self._taken_in(record, now)

    def _taken_in(self, record: Record, now: Signature) -> Iterator[Record]:
        """Yields a record of what the owner wrote during the Run, and the job then committed."""
        path = self._checkpoint.base / record.name
        link = read_link(path) if stat.S_ISLNK(now[MODE]) else ""
        version = Version(self._tracked.key(self._head, record.name), now[MODE], now[SIZE], now[MTIME], link)
        if is_at(version, path):  # Behind a filter, git holds other bytes.
            yield replace(record, before=version, author=Author.JOB, is_owners=True, untouched=True)

    @cached_property
    def _in_jobs_commits(self) -> set[str]:
        return self._tracked.changed_by(self._committer, self._start.head, self._head)

    def _claim(self, record: Record, earlier: Claim | None, now: Signature | None) -> Claim | None:
        if not now and not record.tracked:
            return None
        earlier = earlier or Claim(None, [], is_certain=True, is_new=not record.before)
        is_certain = earlier.is_certain and record.author == Author.JOB
        is_new = earlier.is_new and not (now and self._checkpoint.is_unprotected_file(now))
        return Claim(now, sorted({*earlier.jobs, self._checkpoint.job}), is_certain, is_new)

    @cached_property
    def _dirty(self) -> set[str]:
        return set(self._read_dirty())

    def _unstaged(self) -> Iterator[Record]:
        """Yields a record for each content that only git's index held, and that it has lost."""
        staged = self._tracked.staged(self._head) if self._start.staged else {}
        for name, (mode, key) in self._start.staged.items():
            entry = self._manifest.entries.get(name)
            if key not in (staged.get(name, (0, ""))[1], entry and entry.key):
                before, run = Version(key, mode), self._start.run
                yield Record(
                    name=name, before=before, exists_after=True, source=STAGED, run=run, is_owners=True
                )


def _version(entry: Entry | None) -> Version | None:
    if not entry:
        return None
    signature = entry.signature
    return Version(entry.key, signature[MODE], signature[SIZE], signature[MTIME], entry.link)


def _as_git_shows(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")
