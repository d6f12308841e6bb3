"""The web server and the two django-q2 clusters."""

import logging
import os
import signal
import socket
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress

import psutil

from ccbridge.core import paths, processes

logger = logging.getLogger(__name__)

_STOP_SECONDS = 4
_STEADY_SECONDS = 20
_LONGEST_PAUSE_SECONDS = 30


class Child:
    def __init__(self, name: str, *arguments: str, inherit: Sequence[socket.socket] = ()) -> None:
        self.name, self._arguments, self._inherit = name, arguments, inherit
        self._env = {processes.SERVICE_MARK: str(paths.data_folder())}
        self._pause = 0.0
        self._restart_at: float | None = None
        self._start()

    def _start(self) -> None:
        self.started_at = time.monotonic()
        self.process = processes.spawn(*self._arguments, log=self.name, inherit=self._inherit, env=self._env)
        self._restart_at = None

    def revive(self) -> None:
        if self.process.poll() is None:
            return
        if self._restart_at is None:
            self.kill()
            was_steady = time.monotonic() - self.started_at > _STEADY_SECONDS
            self._pause = 0 if was_steady else min(2 * self._pause or 0.5, _LONGEST_PAUSE_SECONDS)
            self._restart_at = time.monotonic() + self._pause
            logger.warning(
                "%s has stopped, and is started again; see %s.", self.name, paths.log_file(self.name)
            )
        if time.monotonic() >= self._restart_at:
            try:
                self._start()
            except OSError as error:
                self._restart_at += _LONGEST_PAUSE_SECONDS
                logger.warning("%s could not be started: %s", self.name, error)

    def kill(self) -> None:
        """The whole group: a cluster's orphans would go on taking tasks."""
        if self._restart_at is None:  # Once the group has gone, its number may be someone else's.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)


class Children:
    def __init__(self, sockets: Sequence[socket.socket]) -> None:
        descriptors = (f"--fd={each.fileno()}" for each in sockets)
        web = Child("web", "uvicorn", *descriptors, inherit=sockets)
        self.clusters = Child("clusters", "qclusters")
        self._all = [web, self.clusters]

    def revive(self) -> None:
        for child in self._all:
            child.revive()

    def __enter__(self) -> "Children":
        return self

    def __exit__(self, *exc_info: object) -> None:
        for child in self._all:
            child.process.terminate()
        deadline = time.monotonic() + _STOP_SECONDS
        for child in self._all:
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(max(0, deadline - time.monotonic()))
            child.kill()


def end_leftovers() -> None:
    """The children of a `serve` that was killed. Call it under the service's lock."""
    folder = str(paths.data_folder())
    for _ in range(5):  # A cluster replaces a worker that it sees die.
        found = [
            each
            for each in psutil.process_iter()
            if processes.mark_of(each, processes.SERVICE_MARK) == folder
        ]
        if not found:
            return
        processes.end(found, grace=0)
