"""Submits briefs on a schedule. Each tick is a fresh job, which is handed what the last one left."""

import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime

from croniter import CroniterError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django_q.models import Schedule

from ccbridge.core import locks, machines, tasks
from ccbridge.core.actors import CONFIGURE, Actor
from ccbridge.core.errors import Refusal, find, invalid
from ccbridge.core.language import gettext as _
from ccbridge.core.language import in_owners_language
from ccbridge.core.machines import registry
from ccbridge.core.text import checked_text, storable
from jobs import alerts, lifecycle
from jobs.models import ACTIVE, EventKind, FailType, Job, Routine, RunStatus, Status
from jobs.services import messages
from jobs.services.attachments import find_attachments
from jobs.services.cron import first_of_repeated_time, next_run
from jobs.services.submit import (
    checked_dependencies,
    checked_effort,
    checked_labels,
    checked_model,
    submit_job,
)
from repos.inputs.patterns import check_patterns
from repos.models import Mode
from repos.settings import settings_of

# Databases hold this name in their schedules; `ccbridge.moved` leads it here.
_TICK = "jobs.routines.tick"


def save_routine(
    *, routine: Routine, depends_on: Iterable[int] = (), attachments: Iterable[int] = (), by: Actor
) -> Routine:
    by.require(CONFIGURE)
    if problems := routine_problems(routine):
        raise invalid(" ".join(problems.values()))
    routine.cron = _checked_cron(routine.cron)
    with transaction.atomic():
        routine.save()
        routine.depends_on.set(checked_dependencies(depends_on))
        routine.attachments.set(find_attachments(attachments))
        schedule = _schedule_of(routine.pk)
        if not routine.enabled:
            schedule.delete()
        elif not schedule.filter(cron=routine.cron).exists():  # Any other edit leaves a due tick due.
            schedule.delete()
            _schedule(routine)
    return routine


@transaction.atomic
def delete_routine(*, routine_id: int, by: Actor) -> None:
    """Deletes the routine and its schedule. Its jobs and the memory file stay."""
    by.require(CONFIGURE)
    find(Routine.objects.all(), routine_id).delete()
    _unschedule(routine_id)


def disable_routine(routine: Routine) -> None:
    Routine.objects.filter(pk=routine.pk).update(enabled=False)
    _unschedule(routine.pk)


def run_routine_now(*, routine_id: int, by: Actor) -> Job:
    by.require("write")
    routine = find(Routine.objects.select_related("repo"), routine_id)
    with locks.locked_everywhere(f"routine-{routine_id}"):
        if busy := routine.jobs.filter(status__in=ACTIVE).first():
            sentence = _("Job %(id)s of this routine has not finished; wait for it, or cancel it.")
            raise Refusal("tick_running", sentence % {"id": busy.pk})
        return submit_job(
            repo=routine.repo.name,
            brief=routine.brief,
            title=routine.job_title,
            model=routine.model,
            effort=routine.effort,
            base_branch=routine.base_branch,
            plan_first=routine.plan_first,
            inputs=routine.inputs,
            staged=routine.staged,
            depends_on=routine.depends_on.values_list("pk", flat=True),
            labels=routine.labels,
            attachments=routine.attachments.values_list("pk", flat=True),
            routine=routine,
            by=by,
        )


@tasks.forked
def tick(routine_id: int) -> None:
    """Submits the routine's job. The scheduler runs this task."""
    if not (routine := Routine.objects.filter(pk=routine_id, enabled=True).first()):
        _unschedule(routine_id)  # Its repo was deleted, and the routine with it.
        return
    by = Actor(f"routine:{routine.name}", frozenset({"write"}))
    # The scheduler has just set the next run, and takes a time that the clocks repeat for a new one.
    upcoming = _schedule_of(routine_id).filter(cron=routine.cron, next_run__gt=timezone.now())
    upcoming.update(next_run=next_run(routine.cron))
    first = first_of_repeated_time(routine.cron)
    if first and routine.jobs.filter(created_by=by.name, created_at__gte=first).exists():
        return
    try:
        with in_owners_language():
            run_routine_now(routine_id=routine_id, by=by)
    except Refusal as refusal:
        if refusal.code not in ("tick_running", "not_found"):
            _record_failed_tick(routine, refusal.detail, by)


def routine_problems(routine: Routine) -> dict[str, str]:
    """Returns problems by field, except those fixable before the first tick, such as a missing branch."""
    checks: dict[str, Callable[[], object]] = {
        "name": lambda: _check_name(routine),
        "repo": lambda: _check_machine(routine),
        "brief": lambda: checked_text(routine.brief, "brief"),
        "cron": lambda: _checked_cron(routine.cron),
        "model": lambda: checked_model(routine.model),
        "effort": lambda: checked_effort(routine.effort),
        "labels": lambda: checked_labels(routine.labels),
        "inputs": lambda: _check_inputs(routine),
    }
    problems = {}
    for field, check in checks.items():
        try:
            check()
        except Refusal as refusal:
            problems[field] = refusal.detail
    return problems


def next_runs() -> dict[int, datetime]:
    """Returns when each routine runs next, by routine id."""
    due = Schedule.objects.filter(func=_TICK).values_list("args", "next_run")
    return {int(routine_id): at for routine_id, at in due}


def _check_name(routine: Routine) -> None:
    if not routine.name.strip() or Routine.objects.filter(name=routine.name).exclude(pk=routine.pk).exists():
        raise invalid(_("Give the routine a name of its own."))


def _check_machine(routine: Routine) -> None:
    if routine.enabled and routine.repo_id and registry.is_retired(routine.repo.machine):
        raise registry.away(routine.repo.machine)


def _check_inputs(routine: Routine) -> None:
    if routine.repo_id and machines.is_local(routine.repo.machine):  # Or else the tick checks them.
        check_patterns(settings_of(routine.repo), routine.inputs)


def _checked_cron(typed: str) -> str:
    """Validates a schedule. One that never occurs, such as 30 February, would stop the scheduler for all."""
    fields = unicodedata.normalize("NFKC", typed).replace("、", ",").split()
    cron = " ".join(fields)
    if len(fields) == 5 or (len(fields) == 1 and cron.startswith("@")):
        with suppress(CroniterError):
            next_run(cron)
            return cron
    raise invalid(_("Give a minute, hour, day, month and weekday that occur, as in 0 7 * * 1-5."))


def _schedule(routine: Routine) -> None:
    Schedule.objects.create(
        name=f"routine-{routine.pk}",
        func=_TICK,
        args=str(routine.pk),
        schedule_type=Schedule.CRON,
        cron=routine.cron,
        next_run=next_run(routine.cron),
    )


def _unschedule(routine_id: int) -> None:
    _schedule_of(routine_id).delete()


def _schedule_of(routine_id: int) -> QuerySet[Schedule]:
    return Schedule.objects.filter(func=_TICK, args=str(routine_id))


@transaction.atomic
def _record_failed_tick(routine: Routine, reason: str, by: Actor) -> None:
    """Records a refused tick as a failed job, so that it shows in the inbox and the ledger.

    Nobody is there to read the refusal itself.
    """
    settings = settings_of(routine.repo)
    job = Job(repo=routine.repo, machine=routine.repo.machine, routine=routine, created_by=by.name)
    job.title, job.brief = routine.job_title, routine.brief
    job.mode, job.sandboxed = Mode.STAGED if routine.staged else settings.mode, settings.sandbox
    job.model, job.effort = routine.model, routine.effort
    job.labels, job.planning = routine.labels, routine.plan_first
    job.inputs, job.base_branch = routine.inputs or list(settings.inputs), routine.base_branch
    job.save()
    job.depends_on.set(routine.depends_on.all())
    messages.post(job, job.brief, attachments=list(routine.attachments.all()), by=by)
    cause, reason = FailType.SETUP, storable(reason)
    lifecycle.log(job.pk, EventKind.ERROR, reason)
    lifecycle.move(job.pk, leaving=ACTIVE, to=Status.FAILED, fail_type=cause, error=reason, unread=True)
    run = job.runs.create(number=1, status=RunStatus.FAILED, fail_type=cause, reason=reason)
    job.runs.update(ended_at=timezone.now())
    alerts.alert_run_ended(lifecycle.get_job(job.pk), run)
