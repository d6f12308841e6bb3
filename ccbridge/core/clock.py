"""These functions tell the time as the owner sees it, and measure time without the machine's sleep."""

import time
from contextlib import suppress
from datetime import datetime
from queue import Empty, SimpleQueue
from typing import TypeVar

from django.utils import timezone

T = TypeVar("T")

_LONGEST_STEP_SECONDS = 3


def start_of_today() -> datetime:
    return timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0)


class Stopwatch:
    """Measures the time for which this process was awake. Read it every second or two.

    A longer gap between readings is taken for sleep, since the monotonic clock runs on in a stopped process
    and in some paused virtual machines.
    """

    def __init__(self) -> None:
        self._seconds, self._read_at = 0.0, time.monotonic()

    def read(self) -> float:
        now = time.monotonic()
        self._seconds += min(now - self._read_at, _LONGEST_STEP_SECONDS)
        self._read_at = now
        return self._seconds


def get_within(queue: SimpleQueue[T], seconds: float) -> T:
    """Returns the queue's next item, or raises Empty after waiting for `seconds` of time awake."""
    stopwatch = Stopwatch()
    while (left := seconds - stopwatch.read()) > 0:
        with suppress(Empty):
            return queue.get(timeout=min(left, 1))
    return queue.get_nowait()
