"""Marks the processes of app previews, so that any command can end them and the end of a Run does not."""

import psutil

from ccbridge.core import paths, posix_sessions, processes
from ccbridge.core.tokens import digest
from jobs.models import Job


def mark_for(job: Job) -> str:
    return _prefix() + job.key


def end_app_preview(job: Job) -> None:
    processes.end_marked(mark_for(job))


def end_all_app_previews() -> None:
    prefix = _prefix()
    for mark in {*map(processes.mark_of, psutil.process_iter()), *posix_sessions.recorded_marks()}:
        if mark and mark.startswith(prefix):
            processes.end_marked(mark)


def _prefix() -> str:
    # With the data folder, since a restored copy of it has jobs with the same keys.
    return f"preview-{digest(str(paths.data_folder()))[:12]}-"
