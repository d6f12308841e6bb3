"""A hold stops one machine's queue, or all. Each reason is a row, so lifting one never lifts another."""

from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from ccbridge.core import machines, paths, reconnecting, schema, version
from ccbridge.core.actors import Actor
from ccbridge.core.language import gettext as _
from ccbridge.core.language import in_owners_language, translations_of
from ccbridge.core.machines import registry
from ccbridge.core.notifications.outbox import notify
from jobs import alerts, wakeups
from jobs.models import ACTIVE, AnyHold, Hold, Job, MachineHold, Status, Wait
from repos.models import Repo

# Only a request to the model can tell whether these are over, so one job at a time tries.
PROBED = (Wait.LOGIN, Wait.USAGE_LIMIT)
_PRECEDENCE = (Wait.PAUSED, Wait.RESTART, *PROBED)
_BACKOFF_SECONDS = (10, 20, 40, 90, 180, 300, 600)


def all_holds(machine: str = "") -> list[AnyHold]:
    """Returns the holds on `machine`, or else those on any, the weightiest first."""
    found = [hold for rows in _tables(machine) for hold in rows]
    return sorted(
        found, key=lambda hold: (_PRECEDENCE.index(Wait(hold.reason)), hold.model_family, hold.machine)
    )


def local_holds() -> list[AnyHold]:
    return all_holds(machines.local())


def current_hold() -> AnyHold | None:
    return next(iter(all_holds()), None)


def _tables(machine: str, **columns: Any) -> list[QuerySet[Any]]:
    on_machine = Q(machine=machine) if machine and machines.is_shared() else Q()
    return [Hold.objects.filter(**columns), MachineHold.objects.filter(on_machine, **columns)]


def _row(hold: AnyHold) -> QuerySet[Any]:
    return type(hold).objects.filter(pk=hold.pk)


def pause_queue(*, by: Actor) -> None:
    """Lets running jobs finish, and starts no other."""
    by.require("write")
    with in_owners_language():
        detail = _("Paused by %(name)s.") % {"name": by.name}
    Hold.objects.get_or_create(reason=Wait.PAUSED, defaults={"detail": detail})
    wakeups.wake_queue()


@transaction.atomic
def resume_queue(*, by: Actor) -> None:
    """Lifts a pause, and has a job try the login or the usage limit at once."""
    by.require("write")
    Hold.objects.filter(reason=Wait.PAUSED).delete()
    try_now(by=by)


def try_now(*, by: Actor) -> None:
    """Has a job try the login or the usage limit at once, and leaves a pause as it is."""
    by.require("write")
    for rows in _tables("", reason__in=PROBED):
        rows.update(until=timezone.now(), tries=0)
    wakeups.wake_queue()


def hold_queue(
    reason: str, detail: str, *, until: datetime | None, repo: Repo, model_family: str = "", model: str = ""
) -> None:
    """Holds this machine's queue until `until`, or for a growing while. Alerts only when the hold is new.

    With `model_family` it holds only the jobs for that, and those that ask for the refused `model`.
    """
    cause: dict[str, Any] = {"reason": reason, "model_family": model_family}
    hold: AnyHold | None = None if model_family else Hold.objects.filter(reason=reason).first()
    hold = hold or MachineHold.objects.get_or_create(machine=machines.local(), **cause)[0]
    if isinstance(hold, MachineHold) and not hold.covers(model):
        hold.refused_models = [*(hold.refused_models or ()), model]
    hold.detail, hold.translations, hold.resets_at = detail, translations_of(detail), until
    hold.until = until if until and until > timezone.now() else _next_try(hold)
    hold.save()
    with in_owners_language():
        title = _alert_title(reason, model_family)
    alerts.alert(repo, "held", key=f"hold-{reason}-{hold.since.isoformat()}", title=title, body=detail)


def note_probe(job: Job, holds: list[AnyHold]) -> None:
    """Records that a job is trying the held login or limit, so that the others wait for what it finds."""
    for hold in holds:
        if hold.reason in PROBED and hold.covers(job.chosen_model):
            _row(hold).update(until=_next_try(hold), tried_at=timezone.now(), tries=F("tries") + 1)


@reconnecting.retried
def note_model_answered(run_started_at: datetime, model: str = "") -> None:
    """Lifts the holds on `model` from before this Run. A newer one may have followed the request."""
    for hold in local_holds():
        if hold.reason in PROBED and hold.since < run_started_at and hold.covers(model):
            _row(hold).delete()
            wakeups.wake_queue()


def update_holds() -> None:
    """Sets or lifts this machine's holds that depend on time or on files. The sweep calls it."""
    holds = local_holds()
    _update_restart_hold(next((hold for hold in holds if hold.reason == Wait.RESTART), None))
    now, probed = timezone.now(), [hold for hold in holds if hold.reason in PROBED]
    queued = Job.objects.here().filter(status=Status.QUEUED)
    for hold in probed:
        if hold.reason == Wait.LOGIN and _claude_env_changed_since(hold.tried_at):
            _row(hold).update(until=now, tried_at=now)
        elif hold.model_family and not queued.filter(waiting_on=hold.reason).exists():
            _row(hold).filter(until__lte=now).delete()  # Other models' jobs may never let the queue empty.
    if probed and not Job.objects.here().filter(status__in=ACTIVE).exists():
        for rows in _tables(machines.local(), reason__in=PROBED, until__lte=now):
            rows.delete()


def _update_restart_hold(hold: AnyHold | None) -> None:
    with in_owners_language():
        advice = _reason_to_restart()
        if hold and not advice:
            hold.delete()
        elif advice and not hold:
            with transaction.atomic():
                hold = MachineHold.objects.create(
                    reason=Wait.RESTART, detail=advice, translations=translations_of(advice)
                )
                key = f"hold-restart-{hold.since.isoformat()}"
                notify(key=key, title=_alert_title(Wait.RESTART), body=advice)


def _reason_to_restart() -> str:
    if version.on_disk() != version.served():
        return _("cc-bridge has changed on disk: restart needed. No job starts until `serve` is restarted.")
    return schema.newer_version_advice()


def _alert_title(reason: str, model_family: str = "") -> str:
    title = _("Queue held: %(reason)s") % {"reason": Wait(reason).label}
    if model_family:
        title = _("The %(model)s limit is reached") % {"model": model_family.title()}
    return f"{title} ({machines.local()})" if registry.are_several() else title


def _claude_env_changed_since(moment: datetime) -> bool:
    path = paths.claude_env()
    return path.exists() and moment.timestamp() < path.stat().st_mtime <= timezone.now().timestamp()


def _next_try(hold: AnyHold) -> datetime:
    return timezone.now() + timedelta(seconds=_BACKOFF_SECONDS[min(hold.tries, len(_BACKOFF_SECONDS) - 1)])
