"""Sends notifications through Apprise."""

import logging
from datetime import datetime, timedelta
from urllib.parse import quote

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from ccbridge.core.actors import CONFIGURE, Actor
from ccbridge.core.errors import Refusal
from ccbridge.core.models import Notification
from ccbridge.core.text import shorten
from ccbridge.core.tokens import digest

logger = logging.getLogger(__name__)

_RETRY_SECONDS = (3, 10, 30, 120, 600, 1800, 3600, 3 * 3600, 12 * 3600)


def deliver(notification: Notification) -> None:
    """Sends to each target that does not have it yet, and schedules a retry for those that fail."""
    notification.tries += 1
    # Scheduled first, so that a crash while sending is retried too, and no more often than a failure.
    _schedule(notification, _next_try(notification))
    missing = [target for target in _targets() if digest(target) not in notification.reached]
    reached = [_deliver_to(target, notification) for target in missing]
    _schedule(notification, None if all(reached) else _next_try(notification))
    if not all(reached) and not notification.due_at:
        logger.error("Gave up on the notification %r.", notification.title)


def service_of(target: str) -> str:
    """Returns only the scheme, because the rest of an Apprise URL is a secret."""
    return target.partition("://")[0] if "://" in target else "?"


def _targets() -> list[str]:
    return list(dict.fromkeys(settings.NOTIFY_URLS))


def _deliver_to(target: str, notification: Notification) -> bool:
    if not _send(target, notification.title, notification.body, notification.page):
        return False
    notification.reached.append(digest(target))
    notification.save(update_fields=["reached"])
    return True


def _next_try(notification: Notification) -> datetime | None:
    if notification.tries > len(_RETRY_SECONDS):
        return None
    return timezone.now() + timedelta(seconds=_RETRY_SECONDS[notification.tries - 1])


def _schedule(notification: Notification, due_at: datetime | None) -> None:
    notification.due_at = due_at
    notification.save(update_fields=["due_at", "tries"])


def send_test(*, by: Actor) -> None:
    by.require(CONFIGURE)
    if not settings.NOTIFY_URLS:
        raise Refusal("no_targets", _("Set CCBRIDGE_NOTIFY to one or more Apprise URLs, then restart."))
    title = _("Test from cc-bridge")
    failed = [service_of(url) for url in _targets() if not _send(url, title, "", "/admin/")]
    if failed:
        sentence = _("The test did not reach %(targets)s; check CCBRIDGE_NOTIFY.")
        raise Refusal("not_delivered", sentence % {"targets": ", ".join(failed)})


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
