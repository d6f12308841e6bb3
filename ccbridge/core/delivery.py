"""Sending notifications through Apprise."""

import logging
from datetime import timedelta
from urllib.parse import quote

import apprise
from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from ccbridge.core.actors import CONFIGURE, Actor
from ccbridge.core.errors import Refusal
from ccbridge.core.models import Notification
from ccbridge.core.tokens import digest

logger = logging.getLogger(__name__)

_RETRY_SECONDS = (3, 10, 30, 120, 600, 1800, 3600, 3 * 3600, 12 * 3600)


def deliver(notification: Notification) -> None:
    """Sends to each target that does not have it yet, and schedules a retry for those that fail."""
    failed = False
    for target in settings.NOTIFY_URLS:
        if digest(target) in notification.reached:
            continue
        if _send(target, notification.title, notification.body, notification.page):
            notification.reached.append(digest(target))
            notification.save(update_fields=["reached"])
        else:
            failed = True
    notification.due_at = None
    if failed and notification.tries < len(_RETRY_SECONDS):
        notification.due_at = timezone.now() + timedelta(seconds=_RETRY_SECONDS[notification.tries])
    elif failed:
        logger.error("Gave up on the notification %r.", notification.title)
    notification.tries += 1
    notification.save(update_fields=["due_at", "tries"])


def send_test(*, by: Actor) -> None:
    by.require(CONFIGURE)
    if not settings.NOTIFY_URLS:
        raise Refusal("no_targets", _("Set CCBRIDGE_NOTIFY to one or more Apprise URLs, then restart."))
    title = _("Test from cc-bridge")
    failed = [url.partition(":")[0] for url in settings.NOTIFY_URLS if not _send(url, title, "", "/admin/")]
    if failed:
        sentence = _("The test did not reach %(targets)s; check CCBRIDGE_NOTIFY.")
        raise Refusal("not_delivered", sentence % {"targets": ", ".join(failed)})


def _send(target: str, title: str, body: str, page: str) -> bool:
    link = settings.BASE_URL + page
    if target.startswith("ntfy") and "click=" not in target:
        target += f"{'&' if '?' in target else '?'}click={quote(link, safe='')}"
    sender = apprise.Apprise()
    return sender.add(target) and bool(
        sender.notify(title=title, body=f"{body}\n{link}".strip(), body_format=apprise.NotifyFormat.TEXT)
    )
