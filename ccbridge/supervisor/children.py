"""A child of the supervisor is started again when it dies, or when its heartbeat stops."""

import logging
import os
import signal
import time
from collections.abc import Callable, Collection
from contextlib import suppress

from ccbridge.core import health, paths, spawning
from ccbridge.core.clock import Stopwatch

logger = logging.getLogger(__name__)

_STEADY_SECONDS = 20
_LONGEST_PAUSE_SECONDS = 30


class Child:
    def __init__(
        self, name: str, function: Callable[[], object], *, keep: Collection[int] = (), silence: float = 0
    ) -> None:
        """`silence` is how many seconds the heartbeat `name` may stop for, or 0 if there is none."""
        self.name, self._function, self._keep, self._silence = name, function, keep, silence
        self._pid: int | None = None
        self._started_at = self._last_beat = self._start_at = self._pause = 0.0
        self._silent_for = Stopwatch()

    def keep_alive(self) -> None:
        if self._pid and self._is_stuck():
            logger.warning("The %s does not respond, and is restarted.", self.name)
            self.kill()
        elif self._pid and os.waitpid(self._pid, os.WNOHANG)[0]:
            log = paths.log_file(self.name)
            logger.warning("The %s has stopped, and is started again; see %s.", self.name, log)
            self.kill()
        if not self._pid and time.monotonic() >= self._start_at:
            self._start()

    def terminate(self, seconds: float) -> None:
        """Asks the child to stop, and waits that long for it."""
        if self._pid:
            os.kill(self._pid, signal.SIGTERM)
            deadline = time.monotonic() + seconds
            while not os.waitpid(self._pid, os.WNOHANG)[0] and time.monotonic() < deadline:
                time.sleep(0.02)

    def kill(self) -> None:
        """Kills the child's whole group, since a cluster's orphans would go on taking tasks."""
        if not self._pid:  # Once the group has gone, its number may be someone else's.
            return
        with suppress(ProcessLookupError, PermissionError, ChildProcessError):
            os.killpg(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)
        was_steady = time.monotonic() - self._started_at > _STEADY_SECONDS
        self._pause = 0 if was_steady else min(2 * self._pause or 0.5, _LONGEST_PAUSE_SECONDS)
        self._pid, self._start_at = None, time.monotonic() + self._pause

    def _start(self) -> None:
        self._started_at, self._silent_for = time.monotonic(), Stopwatch()
        try:
            self._pid = spawning.fork(self._function, log=self.name, keep=self._keep)
        except OSError as error:
            self._start_at = time.monotonic() + _LONGEST_PAUSE_SECONDS
            logger.warning("The %s could not be started: %s", self.name, error)

    def _is_stuck(self) -> bool:
        if not self._silence:
            return False
        if (beat := health.last_beat(self.name)) != self._last_beat:
            self._last_beat, self._silent_for = beat, Stopwatch()
        return self._silent_for.read() > self._silence
