"""This module records when a job's tool calls run, which tells its changes from the owner's."""

import fcntl
import os
import sys
import threading
import time
from enum import StrEnum
from itertools import zip_longest
from pathlib import Path

_HEARTBEAT_SECONDS = 0.05
_LINUX_COARSE_CLOCK = 5
_SECOND = 10**9
_BACKGROUND = b"~"


class Author(StrEnum):
    JOB = "job"
    OTHER_JOB = "other_job"
    UNCERTAIN = "uncertain"
    OWNER = "owner"


def file_clock() -> int:
    """Returns the earliest time that a file written from now on can carry. Linux stamps with a slow clock."""
    return time.clock_gettime_ns(_LINUX_COARSE_CLOCK) if sys.platform == "linux" else time.time_ns()


class CallLog:
    """Appends a line when the first call begins and when the last one ends. Without a path, it does nothing.

    Background commands get such lines too, with a prefix.
    It holds a lock on the file, and keeps touching it while calls run. After a crash the lock is free, and
    the mtime is the last sign of life.
    """

    def __init__(self, path: Path | None = None) -> None:
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600) if path else None
        self._running: set[str] = set()
        self._in_background: set[str] = set()
        self._closed = threading.Event()
        self._heartbeat = threading.Thread(target=self._beat, daemon=True)
        if self._file is not None:
            fcntl.flock(self._file, fcntl.LOCK_EX)
            self._heartbeat.start()

    def begin(self, call_id: str) -> None:
        if not self._running:
            self._write(file_clock())
        self._running.add(call_id)

    def end(self, call_id: str, *, at: int | None = None) -> None:
        if self._running == {call_id}:
            self._write(at or time.time_ns())
        self._running.discard(call_id)

    def begin_background(self, task_id: str, *, at: int | None = None) -> None:
        if not self._in_background:
            self._write(at or file_clock(), _BACKGROUND)
        self._in_background.add(task_id)

    def end_background(self, task_id: str) -> None:
        if self._in_background == {task_id}:
            self._write(time.time_ns(), _BACKGROUND)
        self._in_background.discard(task_id)

    @property
    def is_recording_a_call(self) -> bool:
        return self._file is not None and bool(self._running)

    def end_all(self) -> None:
        for call_id in list(self._running):
            self.end(call_id)
        for task_id in list(self._in_background):
            self.end_background(task_id)

    def close(self) -> None:
        """Stops recording. A call that has not ended counts as cut off."""
        self._closed.set()
        if self._file is not None:
            self._heartbeat.join()
            os.close(self._file)
            self._file = None

    def _write(self, moment: int, prefix: bytes = b"") -> None:
        if self._file is not None:
            os.write(self._file, b"%b%d\n" % (prefix, moment))

    def _beat(self) -> None:
        while not self._closed.wait(_HEARTBEAT_SECONDS):
            if self._running and self._file is not None:
                os.utime(self._file)


class CallTimes:
    """Reads a call log. If there is none, the whole Run counts as one call."""

    def __init__(self, path: Path, started_at: int) -> None:
        self._cut_off_at: float = float("inf")
        try:
            lines = path.read_bytes().split(b"\n")[:-1]
            moments, background = _moments(lines), _moments(lines, _BACKGROUND)
        except FileNotFoundError:
            moments, background = [started_at, float("inf")], []
        if len(moments) % 2:
            self._cut_off_at = _last_sign_of_life(path)
            moments.append(self._cut_off_at)
        self._spans = list(zip(moments[::2], moments[1::2], strict=True))
        self._background = list(zip_longest(background[::2], background[1::2], fillvalue=float("inf")))

    def author_at(self, moment: int) -> Author:
        if _is_within(moment, self._spans):
            return Author.JOB
        is_uncertain = moment > self._cut_off_at or _is_within(moment, self._background)
        return Author.UNCERTAIN if is_uncertain else Author.OWNER

    def any_before(self, moment: int) -> bool:
        return bool(self._spans) and self._spans[0][0] <= moment


def _moments(lines: list[bytes], prefix: bytes = b"") -> list[float]:
    numbers = (line.removeprefix(prefix) for line in lines if line.startswith(prefix))
    return [int(number) for number in numbers if number.isdigit()]


def _is_within(moment: int, spans: list[tuple[float, float]]) -> bool:
    slack = 0 if moment % _SECOND else 2 * _SECOND  # Some disks count whole seconds, or two.
    return any(start - slack <= moment <= end for start, end in spans)


def is_being_written(path: Path) -> bool:
    return _last_sign_of_life(path) == float("inf")


def _last_sign_of_life(path: Path) -> float:
    with path.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return float("inf")
        return os.fstat(file.fileno()).st_mtime_ns
