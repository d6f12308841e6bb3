"""Runs one app preview's command, and watches it until it is to end."""

import logging
import os
import re
import selectors
import shutil
import signal
import socket
import subprocess
import threading
import time
from enum import StrEnum

from django.conf import settings
from django.db import DatabaseError, connection
from django.utils.translation import gettext as _

from ccbridge.core import posix_sessions, processes
from jobs import preview_marks
from jobs.app_previews.admission import Admission
from jobs.models import Job, Status
from repos.launcher import Launcher
from repos.secrets import Mask

logger = logging.getLogger(__name__)

HOST = "127.0.0.1"
ENDING_STATUSES = (Status.MERGED, Status.CANCELLED)
START_SECONDS = 180
_LOOK_SECONDS = 1
_STARTING_LOOK_SECONDS = 0.1
_KEPT_BYTES = 64 * 1024
_SHOWN_CHARACTERS = 4000
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b-\x1f]")
# A server exits with one of these when it is asked to, as by `ccbridge cleanup`.
_ORDERLY_EXITS = (0, -signal.SIGTERM, 128 + signal.SIGTERM)


class State(StrEnum):
    STARTING = "starting"
    RUNNING = "running"
    FAILED = "failed"
    STOPPED = "stopped"


class AppPreview:
    def __init__(self, job: Job, launcher: Launcher) -> None:
        self.job_id, self.port = job.pk, _free_port()
        self.state = State.STARTING
        self.admission = Admission()
        self._job_key, self._mark = job.key, preview_marks.mark_for(job)
        self._mask = Mask(launcher.context.settings)
        self._cwd = launcher.cwd
        self._command = launcher.wrap(
            [shutil.which("bash") or "/bin/sh", "-c", launcher.context.settings.preview]
        )
        own = {"PORT": str(self.port), processes.MARK: self._mark}
        self._environment = {"BROWSER": "none", **launcher.environment(), **own}
        self._output = b""
        self._exit_code: int | None = None
        self._timed_out = False
        self._started_at = self._used_at = time.monotonic()
        self._settled, self._stop_requested = threading.Event(), threading.Event()
        # Bubblewrap dies with the thread that started it, so a request's thread will not do.
        self._thread = threading.Thread(target=self._run, name=f"preview-{job.pk}", daemon=True)

    @property
    def is_live(self) -> bool:
        return self.state in (State.STARTING, State.RUNNING)

    @property
    def failure(self) -> str:
        """Returns why the preview failed, followed by the end of its output."""
        if self._timed_out:
            cause = _("The preview command did not listen on 127.0.0.1:$PORT; correct it, then try again.")
        elif self._exit_code is None:
            cause = _("The preview command could not be started.")
        else:
            cause = _("The preview command ended with exit code %(code)s.") % {"code": self._exit_code}
        output = self._mask(_TERMINAL_CODES.sub("", self._output.decode(errors="replace")))
        return f"{cause}\n{output.strip()[-_SHOWN_CHARACTERS:]}".strip()

    def start(self) -> None:
        self._thread.start()

    def wait_until_started(self, seconds: float) -> None:
        self._settled.wait(seconds)

    def note_use(self) -> None:
        self._used_at = time.monotonic()

    def stop(self) -> None:
        """Returns once the preview's processes are gone."""
        self._stop_requested.set()
        processes.end_marked(self._mark)
        self._thread.join()

    def _run(self) -> None:
        ending = State.FAILED
        try:
            with self._spawn() as child:
                posix_sessions.record(self._mark, child.pid)
                try:
                    ending = self._watch(child)
                finally:
                    processes.end_marked(self._mark)
                    child.kill()  # In case it has dropped its mark.
        except Exception as error:
            logger.exception("The preview of job %s failed.", self.job_id)
            self._output += f"\n{error}".encode(errors="replace")
        finally:
            self.state = ending
            self._settled.set()
            connection.close()

    def _spawn(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            self._command,
            cwd=self._cwd,
            env=self._environment,
            stdin=subprocess.PIPE,  # Many watchers exit at the end of their input.
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def _watch(self, child: subprocess.Popen[bytes]) -> State:
        """Returns the state in which the preview ends."""
        assert child.stdout
        with selectors.DefaultSelector() as output:
            output.register(child.stdout, selectors.EVENT_READ)
            while True:
                self._exit_code = child.poll()
                self._read(output, _LOOK_SECONDS if self.state == State.RUNNING else _STARTING_LOOK_SECONDS)
                if ending := self._ending():
                    return ending
                if self.state == State.STARTING and _is_listening(self.port):
                    self.note_use()
                    self.state = State.RUNNING
                    self._settled.set()

    def _read(self, output: selectors.BaseSelector, seconds: float) -> None:
        """Keeps the end of what the command prints during the next `seconds`."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0 and not self._stop_requested.is_set():
            for key, _events in output.select(left):
                if not (data := os.read(key.fd, _KEPT_BYTES)):
                    output.unregister(key.fileobj)
                    return
                self._output = (self._output + data)[-_KEPT_BYTES:]

    def _ending(self) -> State | None:
        if self._stop_requested.is_set() or self._job_is_over():
            return State.STOPPED
        is_running, now = self.state == State.RUNNING, time.monotonic()
        if self._exit_code is not None:
            return State.STOPPED if is_running and self._exit_code in _ORDERLY_EXITS else State.FAILED
        if is_running:
            return State.STOPPED if now - self._used_at > settings.PREVIEW_IDLE_SECONDS else None
        self._timed_out = now - self._started_at > START_SECONDS
        return State.FAILED if self._timed_out else None

    def _job_is_over(self) -> bool:
        """Asks the database, since any process may merge, cancel or delete the job."""
        job = Job.objects.filter(pk=self.job_id, key=self._job_key)
        try:
            return not job.exclude(status__in=ENDING_STATUSES).exists()
        except DatabaseError:
            connection.close()
            return False


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((HOST, port)) == 0
