"""Prepares the files that a job changed outside git for its page."""

from functools import cached_property

from jobs.models import Job
from jobs.services.files import JobFile, settled_checkpoints
from repos.checkpoints import ChangedFile
from repos.checkpoints.history import is_at
from repos.checkpoints.scan import printable

PAGE_FILES = 30


class FileRow:
    def __init__(self, file: JobFile, *, is_restored: bool, is_jobs: bool) -> None:
        self.file, self.is_restored, self.is_jobs = file, is_restored, is_jobs
        self.other_versions = [each for each in file.versions if each.id != file.original and each.restorable]


class OutsideFiles:
    """Lists the job's own changes first, and then those during its Runs that may be the owner's."""

    def __init__(self, job: Job, start: int = 0) -> None:
        self._checkpoints, self._start = settled_checkpoints(job), start

    @cached_property
    def _files(self) -> list[ChangedFile]:
        files = self._checkpoints.history().files()
        shown = (file for file in files if file.is_listed or file.has_version_of_owners)
        return sorted(shown, key=lambda file: not file.is_listed)

    @property
    def count(self) -> int:
        return len(self._files)

    @property
    def any_by_job(self) -> bool:
        return any(file.is_listed and file.by_job for file in self._files)

    @cached_property
    def rows(self) -> list[FileRow]:
        return [self._row(file) for file in self._files[self._start : self._start + PAGE_FILES]]

    @property
    def more(self) -> int | None:
        end = self._start + PAGE_FILES
        return end if self.count > end else None

    @cached_property
    def unprotected(self) -> list[str]:
        return sorted(map(printable, self._checkpoints.unprotected()))

    def _row(self, file: ChangedFile) -> FileRow:
        # Comparing contents may mean reading a long recording, so only a restore is a reason to.
        is_restored = file.was_restored and is_at(file.original.before, self._checkpoints.base / file.name)
        return FileRow(JobFile.of(file, self._checkpoints), is_restored=is_restored, is_jobs=file.is_listed)
