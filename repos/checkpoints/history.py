"""A job's history holds the earlier version of each file that a Run changed or a restore replaced."""

import stat
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from repos.checkpoints.calls import Author
from repos.checkpoints.scan import MODE, SIZE, open_file, printable, read_link, signature_of
from repos.checkpoints.store import content_key, link_key, read_json, write_json

RUN, STAGED, RESTORE = "run", "staged", "restore"


@dataclass(frozen=True)
class Version:
    key: str
    """It is empty if the content was not kept."""
    mode: int
    size: int = 0
    mtime: int = 0
    link: str = ""


def is_at(version: Version | None, path: Path) -> bool:
    """Tells whether `path` holds this version. None stands for no file."""
    now = signature_of(path)
    if not version or not now:
        return not version and not now
    try:
        if stat.S_ISLNK(now[MODE]):
            return bool(version.link) and link_key(read_link(path)) == version.key
        if not version.key or (now[MODE], now[SIZE]) != (version.mode, version.size):
            return False
        with open_file(path) as file:
            return content_key(file) == version.key
    except OSError:
        return False


@dataclass(frozen=True, kw_only=True)
class Record:
    name: str
    before: Version | None
    """It is None if there was no file."""
    exists_after: bool
    source: str = RUN
    """It says what took `before` away: a Run (from the disk, or from git's index), or a restore."""
    run: int | None = None
    author: str = Author.JOB
    is_owners: bool = False
    """It is true if `before` may hold work of the owner's that git does not have."""
    is_jobs_own: bool = False
    """It is true if `before` is surely the work of this job alone."""
    tracked: str = ""
    """This was the file's key in HEAD when the Run began."""
    committed: bool = False
    """It is true if the Run left the file as a new commit has it."""
    untouched: bool = False
    """It is true if the Run only committed the file."""
    id: int = 0

    @property
    def size(self) -> int | None:
        return self.before.size if self.before else None

    @property
    def is_by_job(self) -> bool:
        """Tells whether to treat it as the job's. A new file that may be the owner's never is."""
        maybe = self.author == Author.UNCERTAIN and self.before is not None
        return self.source == RUN and (self.author == Author.JOB or maybe)


@dataclass(frozen=True)
class ChangedFile:
    name: str
    records: list[Record]
    """These are all the file's records, oldest first."""

    @property
    def path(self) -> str:
        return printable(self.name)

    @property
    def by_job(self) -> list[Record]:
        return [record for record in self.records if record.is_by_job]

    @property
    def original(self) -> Record:
        """Returns the record of the file as it was before the job changed it."""
        records = self._telling
        if not records[0].before and (not records[-1].exists_after or records[-1].committed):
            # What came and went has no original, so the owner's edit of it is the one to bring back.
            kept = [record for record in records if record.before]
            return next((record for record in kept if record.is_owners), (kept or records)[-1])
        return records[0]

    @property
    def change(self) -> str:
        if not self.original.before:
            return "created"
        return "modified" if self._telling[-1].exists_after else "deleted"

    @property
    def is_listed(self) -> bool:
        """Tells whether the job, or a restore, has left a difference that git does not show."""
        if any(record.source != RUN for record in self.records):
            return True
        if not (records := self.by_job):
            return False
        leaves_nothing = records[-1].committed or not (records[0].before or records[-1].exists_after)
        return not leaves_nothing or any(record.is_owners and not record.untouched for record in records)

    @property
    def has_version_of_owners(self) -> bool:
        return any(record.is_owners and not record.untouched for record in self.records)

    @property
    def was_restored(self) -> bool:
        return self.records[-1].source == RESTORE

    @property
    def _telling(self) -> list[Record]:
        return self.by_job or self.records


class History:
    def __init__(self, path: Path) -> None:
        self.path = path
        stored = read_json(path, {})
        self.records = [_load(row) for row in stored.get("records", [])]
        self.folders: dict[str, int | None] = stored.get("folders", {})
        """It holds the earlier permissions of each folder that a Run removed, and None for one it made."""
        self.last_checkpoint: int = stored.get("last_checkpoint", 0)
        self.unprotected: dict[str, str] = stored.get("unprotected", {})

    def add(self, records: Sequence[Record]) -> None:
        first = len(self.records) + 1
        self.records += [replace(record, id=number) for number, record in enumerate(records, first)]
        facts = {name: getattr(self, name) for name in ("folders", "last_checkpoint", "unprotected")}
        write_json(self.path, {"records": [asdict(record) for record in self.records], **facts})

    def files(self) -> list[ChangedFile]:
        by_name: dict[str, list[Record]] = {}
        for record in self.records:
            by_name.setdefault(record.name, []).append(record)
        return [ChangedFile(name, by_name[name]) for name in sorted(by_name)]


def _load(row: dict[str, Any]) -> Record:
    return Record(**{**row, "before": row["before"] and Version(**row["before"])})
