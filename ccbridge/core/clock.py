"""These functions tell the time as the owner sees it, and measure time without the machine's sleep."""

import time
from contextlib import suppress
from datetime import datetime, timedelta
from queue import Empty, SimpleQueue
from typing import TypeVar

from django.utils import formats, timezone
from django.utils.translation import gettext as _

T = TypeVar("T")

_LONGEST_STEP_SECONDS = 3


def start_of_today() -> datetime:
    return timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0)


def time_text(moment: datetime, *, dated: bool = False) -> str:
    """Words a time as every page does. Today's has no date, unless it is `dated` for being stored."""
    local = timezone.localtime(moment)
    text = formats.date_format(local, "H:i")
    if local.date() == timezone.localdate() and not dated:
        return text
    is_near = abs(timezone.now() - moment) < timedelta(days=300)
    # Translators: a date format, as in Django's `date` filter.
    day = formats.date_format(local, _("M j") if is_near else "DATE_FORMAT")
    return f"{day} {text}"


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
