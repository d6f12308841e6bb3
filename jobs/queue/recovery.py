"""A Run whose runner or Claude Code has died is resumed, or given up."""

import logging
from contextlib import suppress
from dataclasses import replace

from django.db.models import Q
from django.utils import timezone

from artifacts.collection import collect_artifacts, file_test
from ccbridge.core import disk, machines, processes, reconnecting, version
from ccbridge.core.clock import Stopwatch
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.paths import log_file
from jobs import lifecycle, wakeups
from jobs.models import EventKind, FailType, Run, RunStatus
from jobs.queue import wall_clock
from jobs.queue.endings import Ending, end_run, failure
from jobs.reports import read_artifacts, read_report

logger = logging.getLogger(__name__)

MAX_RECOVERIES = 2
_STUCK_AFTER_CANCEL_SECONDS = 7
_STUCK_AFTER_DEADLINE_SECONDS = 600

_overdue: dict[tuple[int, int], Stopwatch] = {}
"""Times each Run that should have stopped, by its id and its number of recoveries."""


def open_run(job_id: int) -> Run | None:
    runs = Run.objects.filter(job_id=job_id, status=RunStatus.RUNNING).select_related("job__repo")
    return runs.order_by("number").last()


def recover(job_id: int, cause: str) -> bool:
    """Ends what is left of an attempt, and returns whether the Run goes on. Call it under the job's lock."""
    if (run := open_run(job_id)) is None:
        return False
    processes.end_marked(run.job.key)
    with suppress(Refusal):  # The next attempt says what is wrong with the repo's settings.
        run.job.workspace().after_crash()
    if ending := _reason_to_give_up(run, cause):
        finish(run, _with_work_so_far(run, ending))
        return False
    _record_resumption(run, cause)
    return True


@reconnecting.retried
def finish(run: Run, ending: Ending) -> None:
    """Ends the Run, even if the database restarts meanwhile."""
    if Run.objects.filter(pk=run.pk, status=RunStatus.RUNNING).exists():
        end_run(run, ending)


def timed_out() -> Ending:
    reason = _("It ran past the repo's wall_clock_minutes and was stopped; reply to let it go on.")
    return failure(FailType.TIMEOUT, reason)


@reconnecting.atomic
def _record_resumption(run: Run, cause: str) -> None:
    number, time_limit = run.recoveries + 1, wall_clock.fields_for(wall_clock.seconds_left(run))
    Run.objects.filter(pk=run.pk).update(
        recoveries=number, activity=None, background_commands=None, **time_limit
    )
    text = _("The job was interrupted. %(cause)s Resuming it (try %(number)s of %(limit)s).")
    facts = {"cause": cause, "number": number, "limit": MAX_RECOVERIES}
    lifecycle.log(run.job_id, EventKind.NOTICE, text % facts)


def _with_work_so_far(run: Run, ending: Ending) -> Ending:
    """Adds the drafted report, its questions and artifacts, and a staged job's outputs."""
    report, artifacts = read_report(run.drafts), []
    try:
        workspace = run.job.workspace()
        if listed := [*read_artifacts(run.drafts, file_test(workspace)), *workspace.outputs()]:
            artifacts = collect_artifacts(workspace, listed)
    except Exception:  # This may be what crashed the runner, and the Run must end all the same.
        logger.exception("The artifacts of job %s could not be kept.", run.job_id)
    return replace(ending, report=report.text, questions=report.questions, artifacts=artifacts)


def _reason_to_give_up(run: Run, cause: str) -> Ending | None:
    if run.job.cancel_requested_by:
        return Ending(RunStatus.CANCELLED)
    if disk.is_full():
        disk.maintain_reserve()
        return failure(FailType.INTERRUPTED, disk.full_message())
    if wall_clock.seconds_left(run) <= 0:
        return timed_out()
    if run.recoveries >= MAX_RECOVERIES:
        reason = _("Interrupted %(count)s times. %(cause)s Reply to resume it; %(log)s may say more.")
        facts = {"count": MAX_RECOVERIES + 1, "cause": cause, "log": log_file("runners")}
        return failure(FailType.INTERRUPTED, reason % facts)
    if version.on_disk() != version.served():  # A new runner would be new code on the old database.
        return Ending(RunStatus.HELD, reason=cause)
    return None


def end_stuck_runners() -> None:
    """Kills a runner that ignores a cancel or its deadline. It is then recovered like any other.

    Only time that the sweep has watched counts: after sleep, a runner needs a moment to move its deadline.
    """
    should_stop = Q(job__cancel_requested_at__isnull=False) | Q(deadline__lt=timezone.now())
    runs = Run.objects.filter(
        should_stop, machines.here("job__machine"), status=RunStatus.RUNNING
    ).select_related("job")
    overdue = {(run.pk, run.recoveries): run for run in runs}
    for key in _overdue.keys() - overdue.keys():
        del _overdue[key]
    for key, run in overdue.items():
        is_cancelled = run.job.cancel_requested_at is not None
        patience = _STUCK_AFTER_CANCEL_SECONDS if is_cancelled else _STUCK_AFTER_DEADLINE_SECONDS
        if _overdue.setdefault(key, Stopwatch()).read() > patience:
            del _overdue[key]  # The next runner needs time to store the ending.
            if runner := wakeups.runner_of(run.job_id):
                processes.end([runner], grace=0)
