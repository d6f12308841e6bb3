"""The watchdog listens for wake-ups, and stops a Run while the runner's own thread is busy."""

import logging
import threading

import psutil
from django.db import Error, connection

from ccbridge.core import disk, processes
from ccbridge.core.language import in_owners_language
from ccbridge.core.wakeup_pipe import WakeupPipe
from jobs.models import FailType, Job, Message, Run, RunStatus, Status
from jobs.queue.endings import Ending, failure
from jobs.queue.recovery import timed_out
from jobs.queue.wall_clock import Countdown
from jobs.runner.session import Session

logger = logging.getLogger(__name__)

_RESULT_SECONDS = 1


class NewMessages:
    pass


class Watchdog:
    """While open, a thread looks out for new messages, a cancel, the wall clock and a full disk."""

    def __init__(self, run: Run, session: Session, wakeup: WakeupPipe) -> None:
        self.run = run
        self.session = session
        self.wakeup = wakeup
        self.ending: Ending | None = None
        """This says why the Run is being stopped."""
        self.stopping = threading.Event()
        self._countdown = Countdown(run)
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> "Watchdog":
        self._thread.start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._over.set()
        self.wakeup.notify()
        self._thread.join()

    def stop(self, ending: Ending) -> None:
        self.ending = self.ending or ending
        self.stopping.set()
        self.wakeup.notify()

    def _watch(self) -> None:
        while not self.ending:
            self.wakeup.wait(1)
            if self._over.is_set():
                break
            try:
                with in_owners_language():  # A thread starts in English.
                    self._poll()
            except Error as error:
                logger.warning("Job %s could not be read: %s", self.run.job_id, error)
                connection.close()
        else:
            self._stop_processes()
        connection.close()

    def _poll(self) -> None:
        job_id, claude = self.run.job_id, self.session.claude
        if not Job.objects.filter(pk=job_id, status=Status.RUNNING, cancel_requested_by="").exists():
            self.stop(Ending(RunStatus.CANCELLED))
        elif self._countdown.read() <= 0:
            self.stop(timed_out())
        elif disk.is_full():
            self.stop(failure(FailType.INTERRUPTED, disk.full_message()))
        elif claude and Message.objects.filter(job_id=job_id, sent_at=None).exists():
            claude.inbox.put(NewMessages())
        if not self.ending:
            self._countdown.save()

    def _stop_processes(self) -> None:
        """Ends the job's processes. Claude Code is asked first, since only its result tells the cost."""
        running = processes.marked(self.session.mark)
        if claude := self.session.claude:
            claude.interrupt()
            running -= claude.processes
        processes.end(running)
        while not self._over.wait(_RESULT_SECONDS):
            # Our own git carries no mark, and may be making the workspace through a slow filter.
            ours = psutil.Process().children(recursive=True)
            processes.end(processes.marked(self.session.mark).union(ours), grace=0.5)
