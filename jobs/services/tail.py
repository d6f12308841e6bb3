"""Prints a job's log in a terminal as it is written."""

import re
import time
from collections.abc import Callable

from ccbridge.core import locks
from ccbridge.core.errors import Refusal
from ccbridge.core.text import shorten
from jobs import lifecycle
from jobs.models import Event, EventKind, Job, Status

# A model's or a command's output must not be able to drive the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SHORT_KINDS = (EventKind.TOOL_CALL, EventKind.TOOL_RESULT, EventKind.OWNER)


def show_job(job: Job, *, follow: bool, say: Callable[[str], None]) -> None:
    """Prints the job's address, and with `follow` its log.

    If the followed job fails or is cancelled, it raises a refusal, so that the command's exit code says so.
    """
    say(f"Job {job.pk}: {job.url}")
    if not locks.is_held(locks.SERVE):
        say("It starts once `ccbridge serve` is running.")
    if not follow:
        return
    job = _follow(job.pk, lambda line: say(_CONTROL.sub("", line)))
    if job.status in (Status.FAILED, Status.CANCELLED):
        outcome = f"failed ({_CONTROL.sub('', job.fail_type)})" if job.fail_type else "was cancelled"
        raise Refusal(job.status, f"Job {job.pk} {outcome}; reply on its page to resume it.")


def _follow(job_id: int, say: Callable[[str], None]) -> Job:
    shown = 0
    while True:
        job = lifecycle.get_job(job_id)
        for event in job.events.filter(seq__gt=shown, seq__lte=job.last_seq).order_by("seq").iterator():
            say(_line(event))
        shown = job.last_seq
        if job.at_rest:
            break
        time.sleep(0.2)
    for decision in job.decisions.holding():
        say(f"Decision {decision.pk}: {decision.title}")
    return job


def _line(event: Event) -> str:
    text = shorten(" ".join(event.text[:1000].split()), 160) if event.kind in _SHORT_KINDS else event.text
    return f"[{event.data.get('tool') if event.kind == EventKind.TOOL_CALL else event.kind}] {text}"
