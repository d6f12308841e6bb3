"""Telling runners that there may be something to do. A lost wake-up costs a second: the sweep follows."""

import os

from django.db import transaction
from django_q.tasks import async_task

from ccbridge.core.paths import run_file

SPARE = "spare"


def runner_name(job_id: int) -> str:
    """Names the lock that a job's runner holds, and the pipe that it listens on."""
    return f"job-{job_id}"


def ring(name: str) -> bool:
    """Whether a runner was listening."""
    try:
        pipe = os.open(run_file(f"{name}.pipe"), os.O_WRONLY | os.O_NONBLOCK)
        try:
            os.write(pipe, b"!")
        finally:
            os.close(pipe)
    except OSError:
        return False
    return True


def nudge_runner(job_id: int) -> None:
    """After the commit, has the job's runner look at the job again, if it has one."""
    transaction.on_commit(lambda: ring(runner_name(job_id)))


def wake_job(job_id: int) -> None:
    """After the commit, has the job's runner look at it, or finds it one."""

    def wake() -> None:
        if not ring(runner_name(job_id)):
            _wake_queue()

    transaction.on_commit(wake, robust=True)


def wake_queue() -> None:
    """After the commit, starts whatever can start."""
    transaction.on_commit(_wake_queue, robust=True)


def _wake_queue() -> None:
    ring(SPARE)
    async_task("jobs.queue.dispatch.dispatch", cluster="sessions")
