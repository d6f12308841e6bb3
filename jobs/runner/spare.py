"""The spare runner. Its imports take longer than starting Claude Code, so runners are forks of it."""

import os
import signal
from collections.abc import Callable
from typing import BinaryIO

from ccbridge.core import locks
from ccbridge.core.language import in_owners_language
from jobs import wakeups
from jobs.queue.dispatch import startable_jobs
from jobs.runner.watchdog import WakeupPipe


def wait_for_job(lock: BinaryIO, is_wanted: Callable[[], bool]) -> tuple[int, BinaryIO] | None:
    """Returns, in a new process, a job and its lock. None means that there is nothing to do.

    The spare itself has no thread and never opens the database, which is what makes forking it safe.
    """
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel reaps the runners.
    wakeup, was_rung = WakeupPipe(wakeups.SPARE), True
    while is_wanted():
        if was_rung and os.fork() == 0:
            os.setsid()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            lock.close()
            wakeup.leave_to_parent()
            return _take_job()
        was_rung = wakeup.wait(1)
    wakeup.close()
    return None


def _take_job() -> tuple[int, BinaryIO] | None:
    with in_owners_language():
        startable = startable_jobs()
    for job_id in startable:
        if lock := locks.try_lock(wakeups.runner_name(job_id)):
            if job_id != startable[-1]:
                wakeups.ring(wakeups.SPARE)
            return job_id, lock
    return None
