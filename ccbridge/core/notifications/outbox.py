"""Stores alerts for a background task to send, so that a slow target never delays a job."""

from django.utils import timezone

from ccbridge.core import tasks
from ccbridge.core.models import Notification
from ccbridge.core.notifications.delivery import deliver, has_targets
from ccbridge.core.text import shorten, storable


def notify(*, key: str, title: str, body: str = "", page: str = "/admin/") -> None:
    """Queues one alert for each `key`. Call it in the transaction that makes the change it reports."""
    due_at = timezone.now() if has_targets() else None
    content = {"title": storable(shorten(title, 200)), "body": storable(shorten(body, 1000)), "page": page}
    _, is_new = Notification.objects.get_or_create(key=key, defaults={**content, "due_at": due_at})
    if is_new and due_at:
        tasks.wake(send_due)


def any_due() -> bool:
    return Notification.objects.filter(due_at__lte=timezone.now()).exists()


def send_due() -> None:
    # News first: retries for a target that is down must not keep it from the others.
    while due := Notification.objects.filter(due_at__lte=timezone.now()).order_by("tries", "pk").first():
        deliver(due)
