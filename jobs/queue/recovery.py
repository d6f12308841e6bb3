"""A Run whose runner or Claude Code has died is resumed, or given up."""

from dataclasses import replace
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from ccbridge.core import disk, processes, version
from ccbridge.core.paths import log_file
from jobs import lifecycle, wakeups
from jobs.models import EventKind, FailType, Run, RunStatus
from jobs.queue.claim import deadline_for
from jobs.queue.endings import Ending, end_run, failure
from jobs.reports import read_report

MAX_RECOVERIES = 2
_STUCK_AFTER_CANCEL = timedelta(seconds=8)
_STUCK_AFTER_DEADLINE = timedelta(minutes=10)


def open_run(job_id: int) -> Run | None:
    return Run.objects.filter(job_id=job_id, status=RunStatus.RUNNING).select_related("job__repo").last()


def recover(job_id: int, cause: str) -> bool:
    """Ends what is left of an attempt, and returns whether the Run goes on. Call it under the job's lock."""
    if (run := open_run(job_id)) is None:
        return False
    processes.end_marked(run.job.key)
    if ending := _reason_to_give_up(run, cause):
        report = read_report(run.drafts)
        end_run(run, replace(ending, report=report.text, questions=report.questions))
        return False
    with transaction.atomic():
        run.recoveries, run.activity, run.deadline = run.recoveries + 1, None, deadline_for(run.job)
        run.save(update_fields=["recoveries", "activity", "deadline"])
        text = _("The job was interrupted. %(cause)s Resuming it (try %(number)s of %(limit)s).")
        facts = {"cause": cause, "number": run.recoveries, "limit": MAX_RECOVERIES}
        lifecycle.log(job_id, EventKind.NOTICE, text % facts)
    return True


def _reason_to_give_up(run: Run, cause: str) -> Ending | None:
    if run.job.cancel_requested_by:
        return Ending(RunStatus.CANCELLED)
    if disk.is_full():
        disk.maintain_reserve()
        return failure(FailType.INTERRUPTED, disk.full_message())
    if run.recoveries >= MAX_RECOVERIES:
        reason = _("Interrupted %(count)s times. %(cause)s Reply to resume it; %(log)s may say more.")
        facts = {"count": MAX_RECOVERIES + 1, "cause": cause, "log": log_file("runners")}
        return failure(FailType.INTERRUPTED, reason % facts)
    if version.on_disk() != version.served():  # A new runner would be new code on the old database.
        return Ending(RunStatus.HELD, reason=cause)
    return None


def end_stuck_runners() -> None:
    """Kills a runner that ignores a cancel or its deadline. It is then recovered like any other."""
    now = timezone.now()
    stuck = Q(job__cancel_requested_at__lt=now - _STUCK_AFTER_CANCEL) | Q(
        deadline__lt=now - _STUCK_AFTER_DEADLINE
    )
    for job_id in Run.objects.filter(stuck, status=RunStatus.RUNNING).values_list("job_id", flat=True):
        if runner := wakeups.runner_of(job_id):
            processes.end([runner], grace=0)
