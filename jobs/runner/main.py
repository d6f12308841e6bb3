"""A runner's life: get a job, work through its Runs, linger, leave."""

import gc
import os
import signal
from contextlib import closing
from typing import BinaryIO

from django.conf import settings
from django.db import connection

from ccbridge.core import locks, processes, version
from ccbridge.core.language import in_owners_language
from jobs import lifecycle, wakeups
from jobs.models import Job, Run, Status
from jobs.queue import recovery
from jobs.queue.claim import claim
from jobs.queue.endings import end_run
from jobs.runner import spare
from jobs.runner.attempt import Attempt
from jobs.runner.launch import shed_environment
from jobs.runner.linger import Linger
from jobs.runner.session import Session
from jobs.runner.turn_loop import Interrupted
from jobs.runner.watchdog import WakeupPipe
from repos.git.command import load_gitpython

_LOADED = version.on_disk()
_SERVICE = version.served_since()


def run(*, job_id: int | None, lock: BinaryIO) -> None:
    """`lock` is the job's; without a job it is the spare runner's."""
    _init_process()
    if taken := (job_id, lock) if job_id else spare.wait_for_job(lock, _is_wanted):
        _serve_job(*taken)
    os._exit(0)  # Tearing the interpreter down would hold the lock for a good while longer.


def _serve_job(job_id: int, lock: BinaryIO) -> None:
    os.truncate(lock.fileno(), 0)
    os.write(lock.fileno(), processes.identity().encode())
    session = Session(lifecycle.get_job(job_id).key)
    with closing(session), closing(WakeupPipe(wakeups.runner_name(job_id))) as wakeup:
        while next_run := recovery.open_run(job_id) or _wait_for_run(job_id, session, wakeup):
            with in_owners_language():
                _work(next_run, session, wakeup)


def _init_process() -> None:
    # A django-q2 worker ignores these, and its children and theirs would too.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    if connection.vendor == "sqlite":  # Nobody is waiting for us, and giving up would lose events.
        settings.DATABASES["default"]["OPTIONS"]["timeout"] = 24 * 60 * 60
    load_gitpython()
    shed_environment()
    gc.collect()
    gc.freeze()


def _is_wanted() -> bool:
    """No new Run starts without the service, or on other code or settings than the service's."""
    return locks.is_held(locks.SERVE) and (version.served(), version.served_since()) == (_LOADED, _SERVICE)


def _wait_for_run(job_id: int, session: Session, wakeup: WakeupPipe) -> Run | None:
    """A reply that comes just as we give up is in the database, and the sweep finds it another runner."""
    linger = None
    while _is_wanted() and (job := Job.objects.select_related("repo").filter(pk=job_id).first()):
        if job.status == Status.QUEUED:
            if version.on_disk() != _LOADED:
                return None
            with in_owners_language():
                if claimed := claim(job_id):
                    return claimed
        linger = linger or Linger(job)
        if not session.is_open or linger.is_over(job):
            return None
        wakeup.wait(1)
    return None


def _work(run: Run, session: Session, wakeup: WakeupPipe) -> None:
    try:
        ending = Attempt(run, session, wakeup).make()
    except Interrupted as interruption:
        session.close()
        recovery.recover(run.job_id, str(interruption))
    else:
        end_run(run, ending)
