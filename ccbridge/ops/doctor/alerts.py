"""Checks that an alert has somewhere to go."""

from collections.abc import Iterator

from django.conf import settings

from ccbridge.core.models import PushSubscription
from ccbridge.ops.doctor.findings import Finding, fail, ok, warn


def check_alerts() -> Iterator[Finding]:
    devices = PushSubscription.objects.order_by("pk")
    if not devices and not settings.NOTIFY_URLS:
        yield ok("alerts", "Off. Turn them on under More → Notifications, or set CCBRIDGE_NOTIFY.")
    for device in devices:
        if device.error:
            fix = "check this machine's network and clock, then send a test under More → Notifications"
            yield warn("alerts", f"The latest did not reach {device} ({device.error}); {fix}.")
        else:
            yield ok("alerts", f"Web Push to {device}")
    if settings.NOTIFY_URLS:
        yield from _check_apprise_urls()


def _check_apprise_urls() -> Iterator[Finding]:
    import apprise  # It takes a second.

    for number, url in enumerate(settings.NOTIFY_URLS, 1):
        if not apprise.Apprise().add(url):
            yield fail("alerts", f"Entry {number} of CCBRIDGE_NOTIFY is not an Apprise URL; correct it.")
