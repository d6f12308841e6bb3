"""Serves a device's service worker and badge, and ties its push subscription to its login."""

from pathlib import Path
from typing import Any

from django.contrib.auth.signals import user_logged_out
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from ccbridge.core.actors import OWNER
from ccbridge.core.notifications.subscriptions import unsubscribe
from jobs.services.attention import count_needs

SUBSCRIPTION = "push_subscription"
_WORKER = Path(__file__).parent / "static/ccbridge/service-worker.js"


def subscription_of(request: HttpRequest) -> str:
    """Returns the digest of the subscription that this browser stored last."""
    return request.session.get(SUBSCRIPTION, "")


@receiver(user_logged_out)
def _end_alerts(request: HttpRequest, **signal: Any) -> None:
    unsubscribe(key=subscription_of(request), by=OWNER)


@require_safe
@never_cache
def service_worker(request: HttpRequest) -> HttpResponse:
    """Serves the worker from the root, since its address limits its scope and must outlast upgrades."""
    return HttpResponse(_WORKER.read_bytes(), "text/javascript; charset=utf-8")


@require_safe
def badge(request: HttpRequest) -> HttpResponse:
    return HttpResponse(str(count_needs()), "text/plain")
