"""Reads ranges of a job's log for its page. Since `seq` has no gaps, each is one range of an index."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import accumulate
from typing import Any

from django.db.models import Case, TextField, When
from django.db.models.functions import Left

from ccbridge.core.language import translated
from ccbridge.core.text import shorten
from ccbridge.ui.markdown import cut_at
from jobs.models import Event, EventKind, Job
from jobs.reports import without_sections

TAIL = 60
FIRST_BYTES = 6000
# A page that has fallen further behind starts again at the tail, with the rest under "earlier".
CATCH_UP = 500
CUT = 400
_VERBATIM = (EventKind.OWNER, EventKind.TOOL_CALL, EventKind.TOOL_RESULT)


@dataclass(frozen=True)
class LogLine:
    seq: int
    kind: str
    at: datetime
    by: str
    data: dict[str, Any]
    start: str

    @cached_property
    def _worded(self) -> str:
        return translated(self.start, self.data.get("translations"))

    @cached_property
    def text(self) -> str:
        """Leaves out a report's decisions and artifacts, which the page shows as cards and players."""
        cut = shorten(self._worded, CUT) if self.kind in _VERBATIM else cut_at(self._worded, CUT)
        return without_sections(cut) if self.kind == EventKind.AGENT else cut

    @property
    def is_cut(self) -> bool:
        return self.text != self._worded

    @property
    def command(self) -> str:
        """Returns the refused call of a denial, whose last line is the reason."""
        return shorten(self._worded.rpartition("\n")[0], CUT)

    @property
    def reason(self) -> str:
        return cut_at(self._worded.rpartition("\n")[2], CUT)

    @property
    def note(self) -> str:
        """Returns the text of a status event without the status itself."""
        return self.text.partition(": ")[2]


def before(job: Job, seq: int) -> list[LogLine]:
    return _between(job, seq - 1 - TAIL, seq - 1)


def tail(job: Job) -> list[LogLine]:
    return before(job, job.last_seq + 1)


def first_shown(job: Job) -> list[LogLine]:
    """Returns as much of the tail as keeps the page light."""
    lines = tail(job)
    sizes = accumulate(len(line.start.encode()) for line in reversed(lines))
    return lines[sum(size > FIRST_BYTES for size in sizes) :] or lines[-1:]


def after(job: Job, seq: int) -> list[LogLine]:
    if seq >= job.last_seq:
        return []
    return tail(job) if job.last_seq - seq > CATCH_UP else _between(job, seq, job.last_seq)


def _between(job: Job, after: int, last: int) -> list[LogLine]:
    events = Event.objects.filter(job=job, seq__gt=after, seq__lte=last).order_by("seq")
    start = Case(
        When(kind=EventKind.DENIAL, then="text"), default=Left("text", CUT + 1), output_field=TextField()
    )
    return [LogLine(*row) for row in events.values_list("seq", "kind", "at", "by", "data", start)]
