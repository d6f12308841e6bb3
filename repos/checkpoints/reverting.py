"""This module works out which files a revert puts back, beside those that its commits change."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager

from repos.checkpoints.history import ChangedFile, Record, Version
from repos.checkpoints.job import JobCheckpoints
from repos.checkpoints.restoring import Restorer, Targets
from repos.checkpoints.scan import printable
from repos.git.landing import Landing


def has_files_to_revert(checkpoints: JobCheckpoints) -> bool:
    restorer = Restorer(checkpoints.folder.name, checkpoints.base, checkpoints.store, checkpoints.history())
    return bool(FileRevert(checkpoints, restorer, None, everything=True).targets)


class FileRevert:
    """Without `everything`, it only puts back the owner's files that the reverted commits had taken in."""

    def __init__(
        self, checkpoints: JobCheckpoints, restorer: Restorer, landing: Landing | None, *, everything: bool
    ) -> None:
        self._checkpoints, self._restorer, self._everything = checkpoints, restorer, everything
        self._tracked = checkpoints.tracked
        self._old, self._new = (landing.old, landing.new) if landing else (self._tracked.head(),) * 2
        self._in_commits = self._tracked.changed(self._old, self._new)
        wanted = [record for file in restorer.history.files() if (record := self._wanted(file))]
        kept = {record.name: record.before for record in wanted if checkpoints.can_restore(record)}
        self._after_commits = {name: kept[name] for name in kept.keys() & self._in_commits}
        self.targets = {**restorer.pending(kept), **self._after_commits}
        # A file that the job only began to track stays on disk, with or without a copy.
        changed = (record for record in wanted if record.tracked or not record.untouched)
        self.lost = [printable(record.name) for record in changed if record.name not in kept]
        self.restored: list[str] = []

    def _wanted(self, file: ChangedFile) -> Record | None:
        tracked = self._tracked.key(self._new, file.name)
        if file.name in self._in_commits:
            owners = (record for record in file.by_job if record.is_owners and record.tracked == tracked)
            if first := next(owners, None):
                return first
        if not self._everything or not (records := [each for each in file.by_job if not each.untouched]):
            return None
        # Where git has come to hold another version than the job began with, that one stands.
        first = records[0]
        return first if first.is_owners or first.tracked == tracked else None

    @contextmanager
    def around_landing(self) -> Iterator[None]:
        """Restores the files once the commits have landed, and leaves them as they were if those do not."""
        restorer = self._restorer
        if pending := restorer.pending(self.targets):
            restorer.keep(pending)  # A full disk must refuse the revert before anything has moved.
        as_committed = restorer.pending(self._edits_in_the_way())
        uncommitted = {name: restorer.keep_version(name) for name in as_committed}
        restorer.restore(as_committed)
        try:
            yield
        except BaseException:
            restorer.restore(uncommitted)
            raise
        self.restored = [printable(name) for name in restorer.restore(self.targets)]

    def _edits_in_the_way(self) -> Targets:
        """Returns HEAD's version of each file that the job has both committed and changed again."""
        if not self._everything:
            return {}
        files = (file for file in self._restorer.history.files() if file.name in self._in_commits)
        edited = [file.name for file in files if file.by_job and not file.by_job[-1].committed]
        versions = {name: self._committed(name) for name in edited}
        return {name: each for name, each in versions.items() if not each or self._is_kept_file(each)}

    def _is_kept_file(self, version: Version) -> bool:
        return stat.S_ISREG(version.mode) and self._checkpoints.store.has(version.key)

    def _committed(self, name: str) -> Version | None:
        mode, key = self._tracked.tree(self._old).get(name, (0, ""))
        return self._checkpoints.fetched(Version(key, mode)) if key else None
