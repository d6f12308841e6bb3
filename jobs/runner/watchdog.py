"""Listening for wake-ups, and stopping a Run from outside while its own thread is busy."""

import logging
import os
import select
import threading
from contextlib import suppress

import psutil
from django.db import DatabaseError, connection
from django.utils import timezone
from django.utils.translation import gettext as _

from ccbridge.core import disk, processes
from ccbridge.core.language import in_owners_language
from ccbridge.core.paths import run_file
from jobs.models import FailType, Job, Message, Run, RunStatus
from jobs.queue.endings import Ending, failure
from jobs.runner.session import Session

logger = logging.getLogger(__name__)

_RESULT_SECONDS = 1


class WakeupPipe:
    """The listening end of `wakeups.ring`. Make it only under the lock of the same name."""

    def __init__(self, name: str) -> None:
        self._path = run_file(f"{name}.pipe")
        with suppress(FileExistsError):
            os.mkfifo(self._path)
        self._pipe = os.open(self._path, os.O_RDWR | os.O_NONBLOCK)

    def wait(self, seconds: float) -> bool:
        if not select.select([self._pipe], [], [], seconds)[0]:
            return False
        with suppress(BlockingIOError):
            os.read(self._pipe, 65536)
        return True

    def ring(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._pipe, b"!")

    def leave_to_parent(self) -> None:
        os.close(self._pipe)

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        os.close(self._pipe)


class NewMessages:
    pass


class Watchdog:
    """While open, a thread looks out for new messages, a cancel, the wall clock and a full disk."""

    def __init__(self, run: Run, session: Session, wakeup: WakeupPipe) -> None:
        self.run = run
        self.session = session
        self.wakeup = wakeup
        self.ending: Ending | None = None
        """Why the Run is being stopped."""
        self.stopping = threading.Event()
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> "Watchdog":
        self._thread.start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._over.set()
        self.wakeup.ring()
        self._thread.join()

    def stop(self, ending: Ending) -> None:
        self.ending = self.ending or ending
        self.stopping.set()
        self.wakeup.ring()

    def _watch(self) -> None:
        while not self.ending:
            self.wakeup.wait(1)
            if self._over.is_set():
                break
            try:
                with in_owners_language():  # A thread starts in English.
                    self._look()
            except DatabaseError:
                logger.exception("Job %s could not be read.", self.run.job_id)
                connection.close()
        else:
            self._enforce()
        connection.close()

    def _look(self) -> None:
        job_id, claude = self.run.job_id, self.session.claude
        if not Job.objects.filter(pk=job_id, cancel_requested_by="").exists():
            self.stop(Ending(RunStatus.CANCELLED))
        elif self.run.deadline and timezone.now() > self.run.deadline:
            reason = _("It ran past the repo's wall_clock_minutes and was stopped; reply to let it go on.")
            self.stop(failure(FailType.TIMEOUT, reason))
        elif disk.is_full():
            self.stop(failure(FailType.INTERRUPTED, disk.full_advice()))
        elif claude and Message.objects.filter(job_id=job_id, sent_at=None).exists():
            claude.inbox.put(NewMessages())

    def _enforce(self) -> None:
        """Claude Code is asked first, since only its result tells what the turn has cost."""
        running = processes.marked(self.session.mark)
        if claude := self.session.claude:
            claude.interrupt()
            running -= claude.processes
        processes.end(running)
        while not self._over.wait(_RESULT_SECONDS):
            # Our own git carries no mark, and may be making the workspace through a slow filter.
            ours = psutil.Process().children(recursive=True)
            processes.end(processes.marked(self.session.mark).union(ours), grace=0.5)
