"""Plays the Runs of a job with checkpoints, as the runner does but without Claude Code."""

import time
from contextlib import contextmanager

from ccbridge.core.actors import OWNER
from jobs.services import files
from repos.checkpoints.calls import file_clock
from repos.policy import judge_command


def next_tick():
    """Waits until a file written next carries a later time than all that happened so far."""
    now = time.time_ns()
    while file_clock() <= now:
        pass


class PlayedRun:
    def __init__(self, job, number=1):
        self.job, self.workspace = job, job.workspace()
        self.workspace.prepare(job.remember)
        self.workspace.checkpoints.start(number)
        self.calls = self.workspace.checkpoints.record_calls()

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self.calls.close()
        self.job.workspace_state = self.job.workspace().release()
        self.job.save(update_fields=["workspace_state"])

    @contextmanager
    def call(self):
        next_tick()
        self.calls.begin("call")
        yield
        self.calls.end("call")
        next_tick()

    def shell(self, command):
        with self.call():
            finished = self.workspace.launcher().shell(command)
        assert finished.ok, finished.output

    def crash(self, *, during_call=False):
        if during_call:
            self.calls.begin("cut off")
        self.calls.close()
        next_tick()

    def verdict(self, command):
        return judge_command(command, self.job.workspace().rules()).kind


def run_shell(job, command, number=1):
    with PlayedRun(job, number) as run:
        run.shell(command)
    return job


def listed(job, **options):
    return {
        file.path: file for file in files.list_files(job_id=job.pk, limit=1000, by=OWNER, **options).items
    }


def changes(job, **options):
    return {path: file.change for path, file in listed(job, **options).items()}


def restore(job, path, **options):
    return files.restore_file(job_id=job.pk, path=str(path), by=OWNER, **options)
