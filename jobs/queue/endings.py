"""Ends a Run, which is the only way for a job to leave `running`."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from artifacts.collection import record_artifacts
from artifacts.models import Artifact
from ccbridge.core.actors import BRIDGE, Actor
from ccbridge.core.language import gettext as _
from ccbridge.core.language import translations_of
from ccbridge.core.text import storable, storable_json, tail
from jobs import alerts, lifecycle, wakeups
from jobs.human_queue import save_questions
from jobs.merging.refresh import initial_watch
from jobs.merging.snapshots import store_snapshot, summary_fields, take_snapshot
from jobs.models import Decision, DecisionKind, DecisionStatus, EventKind, Job, Run, RunStatus, Status
from jobs.models.decision import ALLOW, DECLINE
from jobs.queue import holds
from jobs.reports import Question, read_notes, with_earlier_report


@dataclass(frozen=True)
class HoldRequest:
    """Asks to hold the queue instead of failing the job, for a cause that would stop every job."""

    reason: str
    until: datetime | None = None
    model_family: str = ""
    """If set, jobs for other models go on."""
    model: str = ""
    """The refused job asked for this."""


@dataclass
class Ending:
    status: RunStatus
    fail_type: str = ""
    reason: str = ""
    report: str = ""
    questions: tuple[Question, ...] = ()
    artifacts: list[Artifact] = field(default_factory=list)
    result: dict[str, Any] | None = None
    permission: Decision | None = None
    """This unsaved decision names the call that Claude Code stopped at."""
    hold: HoldRequest | None = None


def failure(fail_type: str, reason: str) -> Ending:
    return Ending(RunStatus.FAILED, fail_type, reason)


def end_run(run: Run, ending: Ending) -> None:
    """Stores the Run's outcome. Call it under the job's file lock, once the job's processes have ended."""
    job = lifecycle.get_job(run.job_id)
    released = job.workspace()
    released.take_back_files()
    job.workspace_state = released.release()
    snapshot = take_snapshot(job)
    fields = {"workspace_state": job.workspace_state, **summary_fields(job, snapshot)}
    fields["git_watch"] = initial_watch(job, snapshot) if fields["has_unmerged_commits"] else None
    with transaction.atomic():
        job = lifecycle.locked_job(run.job_id)
        if job.status == Status.RUNNING:
            for warning in released.warnings:
                lifecycle.log(job.pk, EventKind.ERROR, warning)
            _store(job, run, ending)
            store_snapshot(job, snapshot)
            _leave_running(job, run, ending, fields)


def _store(job: Job, run: Run, ending: Ending) -> None:
    run.status = RunStatus.CANCELLED if job.cancel_requested_by else ending.status
    run.fail_type, run.reason = storable(ending.fail_type)[:100], storable(ending.reason)
    if run.status == RunStatus.FAILED:
        run.reason += _last_words(job, run)
    run.translations = translations_of(run.reason)
    run.report = _report(job, run, storable(ending.report))
    run.ended_at, run.activity, run.drafts = timezone.now(), None, []
    run.result = storable_json(ending.result)
    outcome = ["status", "fail_type", "reason", "translations", "report", "result"]
    run.save(update_fields=[*outcome, "ended_at", "activity", "drafts"])
    if ending.artifacts:
        notes = read_notes(run.report, {artifact.path for artifact in ending.artifacts})
        record_artifacts(run, ending.artifacts, notes)
    _ask(job, run, ending)
    if ending.permission:
        _ask_permission(job, run, ending.permission)
    if run.status in (RunStatus.FAILED, RunStatus.BLOCKED, RunStatus.HELD):
        lifecycle.log(job.pk, EventKind.ERROR, run.reason)
    if hold := ending.hold:
        holds.hold_queue(
            hold.reason,
            run.reason,
            until=hold.until,
            repo=job.repo,
            model_family=hold.model_family,
            model=hold.model,
        )


def _report(job: Job, run: Run, report: str) -> str:
    """Returns the Run's report, after the one before if the Run only made that work ready to merge."""
    earlier = job.runs.filter(number__lt=run.number).exclude(report="").only("job", "report").last()
    if not earlier:
        return report
    request = "\n".join(job.messages.filter(sent_at__gte=run.started_at).values_list("text", flat=True))
    return with_earlier_report(report, request=request, earlier=earlier.report)


def _last_words(job: Job, run: Run) -> str:
    """Returns the model's last message from the log, since the runner that received it may be gone."""
    said = job.events.filter(kind=EventKind.AGENT, at__gte=run.started_at).order_by("seq").last()
    return "\n\n" + _("The last thing it said: %(words)s") % {"words": tail(said.text, 1000)} if said else ""


def _ask(job: Job, run: Run, ending: Ending) -> None:
    still_open = {decision.title: decision for decision in job.decisions.holding()}
    questions = list(ending.questions)
    if job.planning and ending.status == RunStatus.DONE and not questions and not still_open:
        questions = [plan_question()]
    asked = []
    for question in questions:
        # A question that was kept open and is asked again stays one question.
        decision = still_open.pop(question.title, None) or Decision(repo=job.repo, job=job)
        decision.kind, decision.run = DecisionKind.QUESTION, run
        decision.title, decision.body = question.title, question.body
        decision.options, decision.recommended = list(question.options), question.recommended or ""
        if decision.pk:
            decision.save()
        else:
            asked.append(decision)
    save_questions(job, asked)


def plan_question() -> Question:
    yes = _("Go ahead")
    return Question(_("Go ahead with this plan?"), "", (yes,), yes)


def _ask_permission(job: Job, run: Run, decision: Decision) -> None:
    decision.repo, decision.job, decision.run, decision.kind = job.repo, job, run, DecisionKind.PERMISSION
    decision.options, decision.translations = [ALLOW, DECLINE], translations_of(decision.body)
    if job.messages.filter(seen=False).exists():  # A reply has just come in, and a reply declines.
        decision.status, decision.answered_at = DecisionStatus.DECLINED, timezone.now()
    decision.save()


def _leave_running(job: Job, run: Run, ending: Ending, fields: dict[str, Any]) -> None:
    status = _next_status(job, run, fields["has_unmerged_commits"])
    by = Actor(job.cancel_requested_by, frozenset()) if job.cancel_requested_by else None
    if status == Status.CANCELLED:
        job.decisions.close(by=by or BRIDGE)
    elif status == Status.FAILED:
        fields.update(fail_type=run.fail_type, error=run.reason)
    if ending.result is not None:
        fields["result"] = storable_json(ending.result)
    if ending.hold and status == Status.QUEUED:
        fields.update(waiting_on=ending.hold.reason, waiting_detail=run.reason)
    else:
        fields["run_anyway"] = False
    quiet_tick = job.routine_id is not None and status == Status.DONE and run.number == 1
    fields["unread"] = status not in (Status.QUEUED, Status.CANCELLED) and not quiet_tick
    lifecycle.move(job.pk, leaving=[Status.RUNNING], to=status, by=by, **fields)
    alerts.alert_run_ended(lifecycle.get_job(job.pk), run)
    if Job.objects.filter(status=Status.QUEUED).exists():
        wakeups.wake_queue()


def _next_status(job: Job, run: Run, has_unmerged: bool) -> Status:
    if run.status == RunStatus.CANCELLED:
        return Status.CANCELLED
    unseen = job.messages.filter(seen=False)
    if run.status in (RunStatus.FAILED, RunStatus.BLOCKED):
        # Only a new message earns another try, or a failing setup would loop on the brief.
        return Status.QUEUED if unseen.filter(created_at__gt=run.started_at).exists() else Status.FAILED
    if run.status == RunStatus.HELD or unseen.exists():
        return Status.QUEUED
    if job.decisions.holding().exists():
        return Status.WAITING_DECISION
    if not has_unmerged and job.merges.filter(reverted_by_commit="").exists():
        return Status.MERGED
    return Status.DONE
