"""Reads ranges of a job's log for its page. Since `seq` has no gaps, each is one range of an index."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models.functions import Left

from ccbridge.core.text import shorten
from jobs.models import Event, Job

TAIL = 60
# A page that has fallen further behind starts again at the tail, with the rest under "earlier".
CATCH_UP = 500
CUT = 400


@dataclass(frozen=True)
class LogLine:
    seq: int
    kind: str
    at: datetime
    by: str
    data: dict[str, Any]
    start: str

    @property
    def text(self) -> str:
        return shorten(self.start, CUT)

    @property
    def is_cut(self) -> bool:
        return len(self.start) > CUT

    @property
    def note(self) -> str:
        """Returns the text of a status event without the status itself."""
        return self.text.partition(": ")[2]


def before(job: Job, seq: int) -> list[LogLine]:
    return _between(job, seq - 1 - TAIL, seq - 1)


def tail(job: Job) -> list[LogLine]:
    return before(job, job.last_seq + 1)


def after(job: Job, seq: int) -> list[LogLine]:
    if seq >= job.last_seq:
        return []
    return tail(job) if job.last_seq - seq > CATCH_UP else _between(job, seq, job.last_seq)


def _between(job: Job, after: int, last: int) -> list[LogLine]:
    events = Event.objects.filter(job=job, seq__gt=after, seq__lte=last).order_by("seq")
    return [
        LogLine(*row) for row in events.values_list("seq", "kind", "at", "by", "data", Left("text", CUT + 1))
    ]
