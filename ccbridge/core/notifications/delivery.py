"""Sends notifications to each subscribed browser, and through Apprise."""

import logging
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from urllib.parse import quote

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from ccbridge.core import machines, reconnecting
from ccbridge.core.actors import CONFIGURE, Actor
from ccbridge.core.errors import Refusal
from ccbridge.core.machines import calls, registry
from ccbridge.core.models import Machine, Notification, PushSubscription
from ccbridge.core.notifications import web_push
from ccbridge.core.notifications.web_push import Outcome
from ccbridge.core.text import shorten
from ccbridge.core.tokens import digest

logger = logging.getLogger(__name__)

_RETRY_SECONDS = (3, 10, 30, 120, 600, 1800, 3600, 3 * 3600, 12 * 3600)
_LEASE = timedelta(minutes=3)
"""For this long, no other machine takes up a notification that is being sent."""


def has_targets() -> bool:
    return bool(settings.NOTIFY_URLS or _others_targets()) or PushSubscription.objects.exists()


def deliver(notification: Notification) -> None:
    """Sends to each target that does not have it yet, and schedules a retry for those that fail."""
    if not _claim(notification):
        return
    devices = PushSubscription.objects.filter(created_at__lte=notification.created_at).order_by("error", "pk")
    sends = [partial(_push_to, device) for device in devices.exclude(digest__in=notification.reached)]
    missing = [target for target in _targets() if digest(target) not in notification.reached]
    sends += [partial(_deliver_to, target) for target in missing]
    elsewhere = {key: names for key, names in _others_targets().items() if key not in notification.reached}
    sends += [partial(_send_through, names, key) for key, names in elsewhere.items()]
    settled = []
    for send in sends:
        if not _claimed(notification).exists():
            return
        settled.append(send(notification))
    _schedule(notification, None if all(settled) else _next_try(notification))
    if not all(settled) and not notification.due_at:
        logger.error("Gave up on the notification %r.", notification.title)


def _claim(notification: Notification) -> bool:
    """Counts a try unless another machine has just done so, and schedules the next in case of a crash."""
    row = Notification.objects.filter(
        pk=notification.pk, tries=notification.tries, due_at=notification.due_at
    )
    notification.tries += 1
    if (due_at := _next_try(notification)) and machines.is_shared():
        due_at = max(due_at, timezone.now() + _LEASE)
    return bool(row.update(tries=notification.tries, due_at=due_at))


def _claimed(notification: Notification) -> QuerySet[Notification]:
    """Matches the row unless another machine has taken it over, as when this one slept."""
    return Notification.objects.filter(pk=notification.pk, tries=notification.tries)


def service_of(target: str) -> str:
    """Returns only the scheme, because the rest of an Apprise URL is a secret."""
    return target.partition("://")[0] if "://" in target else "?"


def _targets() -> list[str]:
    return list(dict.fromkeys(settings.NOTIFY_URLS))


def _others_targets() -> dict[str, list[str]]:
    """Maps the digest of each Apprise URL that only other machines have to their names."""
    found: dict[str, list[str]] = {}
    if machines.is_shared():
        for machine in Machine.objects.in_service().exclude(name=machines.local()):
            for key in set(machine.alert_targets) - set(map(digest, _targets())):
                found.setdefault(key, []).append(machine.name)
    return found


def _send_through(names: list[str], key: str, notification: Notification) -> bool:
    """Has a machine that knows the target send to it, so that its URL never enters the database."""
    with suppress(Refusal):
        if name := next(filter(registry.is_online, names), None):
            return calls.call(name, _send_by_digest, key, notification)
    return False


def _send_by_digest(key: str, notification: Notification) -> bool:
    """Sends for another machine, and records it too, since that one may not live to hear the answer."""
    reconnecting.enable()
    return all(_deliver_to(target, notification) for target in _targets() if digest(target) == key)


def _deliver_to(target: str, notification: Notification) -> bool:
    if not _send(target, notification.title, notification.body, notification.page):
        return False
    _note_reached(notification, digest(target))
    return True


def _push_to(device: PushSubscription, notification: Notification) -> bool:
    """Returns False if it is worth another try."""
    outcome = web_push.send(device, notification)
    if outcome is Outcome.SENT:
        _note_reached(notification, device.digest)
    return outcome is not Outcome.TRY_AGAIN


@reconnecting.atomic
def _note_reached(notification: Notification, target_digest: str) -> None:
    """Adds to the stored list, which another machine may have added to. A test alert has no row."""
    row = Notification.objects.select_for_update().filter(pk=notification.pk)
    for reached in row.values_list("reached", flat=True):
        row.update(reached=list(dict.fromkeys([*reached, target_digest])))


def _next_try(notification: Notification) -> datetime | None:
    if notification.tries > len(_RETRY_SECONDS):
        return None
    return timezone.now() + timedelta(seconds=_RETRY_SECONDS[notification.tries - 1])


def _schedule(notification: Notification, due_at: datetime | None) -> None:
    notification.due_at = due_at
    _claimed(notification).update(due_at=due_at)


def send_test(*, by: Actor) -> None:
    by.require(CONFIGURE)
    if not has_targets():
        raise Refusal("no_targets", _("Turn on alerts under More → Notifications, or set CCBRIDGE_NOTIFY."))
    test = Notification(key=f"test-{timezone.now()}", title=_("Test from cc-bridge"), page="/admin/")
    problems = [_test_device(device, test) for device in PushSubscription.objects.order_by("pk")]
    failed = [service_of(url) for url in _targets() if not _send(url, test.title, "", test.page)]
    failed += [names[0] for key, names in _others_targets().items() if not _send_through(names, key, test)]
    if failed:
        sentence = _("The test did not reach %(targets)s; check CCBRIDGE_NOTIFY.")
        problems.append(sentence % {"targets": ", ".join(failed)})
    if any(problems):
        raise Refusal("not_delivered", " ".join(filter(None, problems)))


def _test_device(device: PushSubscription, test: Notification) -> str:
    """Returns what went wrong, if anything."""
    sentence = {
        Outcome.SENT: "",
        Outcome.GONE: _("Alerts to %(device)s have ended; turn them on again there."),
        Outcome.TRY_AGAIN: _("The push service of %(device)s cannot be reached; try again later."),
        Outcome.REFUSED: _("The push service of %(device)s refused it; turn alerts off and on again there."),
    }[web_push.send(device, test)]
    return sentence % {"device": device.name}


def _send(target: str, title: str, body: str, page: str) -> bool:
    import apprise  # It takes a second to import.

    link = settings.BASE_URL + page
    if target.startswith("ntfy") and "click=" not in target:
        target += f"{'&' if '?' in target else '?'}click={quote(link, safe='')}"
    sender = apprise.Apprise()
    if not sender.add(target):
        return False
    # A service cuts or refuses what is over its limit, and the link comes last.
    room = sender[0].body_maxlen - len(link) - len(title) - 10
    text = f"{shorten(body, room)}\n{link}".strip() if room > 0 else link
    return bool(sender.notify(title=title, body=text, body_format=apprise.NotifyFormat.TEXT))
