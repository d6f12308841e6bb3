"""A runner is forked for a job, works through its Runs, lingers and leaves."""

import os
import sys
from contextlib import closing, suppress
from functools import partial
from typing import BinaryIO

from django.conf import settings
from django.db import connection

from ccbridge.core import locks, processes, reconnecting, spawning, version
from ccbridge.core.language import gettext as _
from ccbridge.core.language import in_owners_language
from ccbridge.core.wakeup_pipe import WakeupPipe
from jobs import wakeups
from jobs.models import Job, Run, Status
from jobs.queue import recovery
from jobs.queue.claim import claim
from jobs.queue.dispatch import jobs_needing_runner
from jobs.runner.attempt import Attempt
from jobs.runner.launch import clear_environment
from jobs.runner.linger import Linger
from jobs.runner.session import Session
from jobs.runner.turn_loop import Interrupted

_LOADED = version.on_disk()
_SERVICE = version.served_since()


def start_runners(*job_ids: int) -> None:
    """Forks a runner for each of these jobs, or for all that need one. Only this task of the cluster does.

    A job that is named gets its runner at once, which leaves again if it finds that the job must wait.
    """
    for job_id in job_ids or jobs_needing_runner():
        if wakeups.notify_runner(job_id):  # Another machine cannot reach the pipe of one that lingers.
            continue
        if lock := locks.try_lock(wakeups.runner_name(job_id), patience=0.1):
            with lock:
                spawning.fork_detached(partial(_serve_job, job_id, lock), log="runners", keep=[lock.fileno()])


def _serve_job(job_id: int, lock: BinaryIO) -> None:
    _init_process(lock)
    if not (job := Job.objects.here().only("key", "status").filter(pk=job_id).first()):
        return
    session = Session(job.key)
    with closing(WakeupPipe(wakeups.runner_name(job_id))) as wakeup, closing(session):
        if job.status == Status.RUNNING:  # It lost its runner, and stays so that no other job slips in.
            with in_owners_language():
                recovery.recover(job_id, _("Its runner was killed, or the machine restarted."))
        while run := _next_run(job_id, session, wakeup):
            with in_owners_language():
                _work(run, session, wakeup)


def _init_process(lock: BinaryIO) -> None:
    os.truncate(lock.fileno(), 0)
    os.write(lock.fileno(), processes.identity().encode())
    if connection.vendor == "sqlite":  # Nobody is waiting for us, and giving up would lose events.
        settings.DATABASES["default"]["OPTIONS"]["timeout"] = 24 * 60 * 60
    reconnecting.enable()
    clear_environment()
    sys.setswitchinterval(0.0002)  # Or the SDK's thread waits 5 ms for each of its turns.


def _service_is_current() -> bool:
    """Says whether the service that forked us still runs. Without it, no new Run starts here."""
    return locks.is_held(locks.SERVE) and (version.served(), version.served_since()) == (_LOADED, _SERVICE)


@reconnecting.retried
def _next_run(job_id: int, session: Session, wakeup: WakeupPipe) -> Run | None:
    """Returns the Run to work on. Between Runs, a runner waits for the database only while `serve` does."""
    with suppress(reconnecting.GaveUpWaiting), reconnecting.only_while(_service_is_current):
        if _has_status(job_id, Status.RUNNING) and (run := recovery.open_run(job_id)):
            return run
        return _wait_for_run(job_id, session, wakeup)
    return None


def _wait_for_run(job_id: int, session: Session, wakeup: WakeupPipe) -> Run | None:
    """Claims the job's next Run, or gives up. A reply that comes just then gets another runner."""
    linger = None
    while _service_is_current():
        if _has_status(job_id, Status.QUEUED):
            with in_owners_language():
                if claimed := claim(job_id):
                    return claimed
        if not (session.is_open and (job := Job.objects.select_related("repo").filter(pk=job_id).first())):
            return None
        linger = linger or Linger(job)
        if linger.is_over(job):
            return None
        wakeup.wait(1)
    return None


def _has_status(job_id: int, status: Status) -> bool:
    return Job.objects.filter(pk=job_id, status=status).exists()


def _work(run: Run, session: Session, wakeup: WakeupPipe) -> None:
    try:
        ending = Attempt(run, session, wakeup).execute()
    except Interrupted as interruption:
        session.close()
        recovery.recover(run.job_id, str(interruption))
    else:
        recovery.finish(run, ending)
