"""A hold stops the whole queue. Each reason is a row of its own, so lifting one never lifts another."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from ccbridge.core import paths, reconnecting, version
from ccbridge.core.actors import Actor
from ccbridge.core.language import gettext as _
from ccbridge.core.language import in_owners_language
from ccbridge.core.notifications.outbox import notify
from jobs import alerts, wakeups
from jobs.models import ACTIVE, Hold, Job, Wait
from repos.models import Repo

# Only a request to the model can tell whether these are over, so one job at a time tries.
PROBED = (Wait.LOGIN, Wait.USAGE_LIMIT)
_PRECEDENCE = (Wait.PAUSED, Wait.RESTART, *PROBED)
_BACKOFF_SECONDS = (10, 20, 40, 90, 180, 300, 600)


def all_holds() -> list[Hold]:
    return sorted(Hold.objects.all(), key=lambda hold: _PRECEDENCE.index(Wait(hold.reason)))


def current_hold() -> Hold | None:
    return next(iter(all_holds()), None)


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
    Hold.objects.filter(reason__in=PROBED).update(until=timezone.now(), tries=0)
    wakeups.wake_queue()


def hold_queue(reason: str, detail: str, *, until: datetime | None, repo: Repo) -> None:
    """Holds the queue until `until`, or for a growing while. Alerts only when the hold is new."""
    hold, _is_new = Hold.objects.get_or_create(reason=reason)
    hold.detail = detail
    hold.until = until if until and until > timezone.now() else _next_try(hold)
    hold.save()
    with in_owners_language():
        title = _("Queue held: %(reason)s") % {"reason": Wait(reason).label}
    alerts.alert(repo, "held", key=f"hold-{reason}-{hold.since.isoformat()}", title=title, body=detail)


def note_probe() -> None:
    """Records that a job is trying the held login or limit, so that the others wait for what it finds."""
    for hold in Hold.objects.filter(reason__in=PROBED):
        row = Hold.objects.filter(pk=hold.pk)
        row.update(until=_next_try(hold), tried_at=timezone.now(), tries=F("tries") + 1)


@reconnecting.retried
def note_model_answered(run_started_at: datetime) -> None:
    """Lifts the holds from before this Run. A newer one stays, since the request may have preceded it."""
    over = Hold.objects.filter(reason__in=PROBED, since__lt=run_started_at)
    if over.exists():
        over.delete()
        wakeups.wake_queue()


def update_holds() -> None:
    """Sets or lifts the holds that depend on time or on files. The sweep calls it."""
    holds = {hold.reason: hold for hold in all_holds()}
    _update_restart_hold(holds.get(Wait.RESTART))
    now = timezone.now()
    if (login := holds.get(Wait.LOGIN)) and _claude_env_changed_since(login.tried_at):
        Hold.objects.filter(pk=login.pk).update(until=now, tried_at=now)
    if holds.keys() & set(PROBED) and not Job.objects.filter(status__in=ACTIVE).exists():
        Hold.objects.filter(reason__in=PROBED, until__lte=now).delete()


def _update_restart_hold(hold: Hold | None) -> None:
    changed = version.on_disk() != version.served()
    if hold and not changed:
        hold.delete()
    elif changed and not hold:
        with transaction.atomic(), in_owners_language():
            advice = _(
                "cc-bridge has changed on disk: restart needed. No job starts until `serve` is restarted."
            )
            hold = Hold.objects.create(reason=Wait.RESTART, detail=advice)
            title = _("Queue held: %(reason)s") % {"reason": Wait.RESTART.label}
            notify(key=f"hold-restart-{hold.since.isoformat()}", title=title, body=hold.detail)


def _claude_env_changed_since(moment: datetime) -> bool:
    path = paths.claude_env()
    return path.exists() and moment.timestamp() < path.stat().st_mtime <= timezone.now().timestamp()


def _next_try(hold: Hold) -> datetime:
    return timezone.now() + timedelta(seconds=_BACKOFF_SECONDS[min(hold.tries, len(_BACKOFF_SECONDS) - 1)])
