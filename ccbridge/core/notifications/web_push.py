"""Sends a notification to one browser, encrypted and signed, through that browser's push service."""

import json
import logging
from datetime import timedelta
from enum import Enum, auto
from urllib.parse import urlsplit

from django.conf import settings
from django.utils import timezone
from django.utils.module_loading import import_string

from ccbridge.core.models import Notification, PushSubscription, VapidKey
from ccbridge.core.notifications.subscriptions import vapid_key
from ccbridge.core.text import shorten
from ccbridge.core.tokens import digest

logger = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 10
_KEPT_FOR = timedelta(days=3)
# Apple takes a token that lasts at most a day and is renewed at most hourly.
_JWT_LASTS, _JWT_REUSED = timedelta(hours=12), timedelta(hours=6)
# Apple refuses a local name here, and the owner has given no address.
_CONTACT = "cc-bridge@example.com"
# A message may be 4 KB, and JSON takes up to six bytes for a character.
_TITLE_CHARACTERS, _BODY_CHARACTERS = 120, 400


class Outcome(Enum):
    SENT = auto()
    TRY_AGAIN = auto()
    REFUSED = auto()
    GONE = auto()


def send(subscription: PushSubscription, notification: Notification) -> Outcome:
    """Sends once. It deletes a subscription that has ended, and notes any other failure on it."""
    import requests

    body, headers = _request(subscription, notification)
    row = PushSubscription.objects.filter(pk=subscription.pk)
    try:
        # Streamed, so that the answer's body is never read.
        with requests.post(
            subscription.endpoint,
            body,
            headers=headers,
            timeout=_TIMEOUT_SECONDS,
            allow_redirects=False,
            stream=True,
        ) as response:
            outcome, error = _outcome_of(response.status_code), f"HTTP {response.status_code}"
    except requests.RequestException as failure:
        outcome, error = Outcome.TRY_AGAIN, type(failure).__name__  # Its text has the secret endpoint.
    if outcome is not Outcome.SENT:
        logger.warning("The push service of %s did not take an alert: %s.", subscription, error)
    if outcome is Outcome.GONE:
        row.delete()
    else:
        row.update(error="" if outcome is Outcome.SENT else error)
    return outcome


def _outcome_of(status: int) -> Outcome:
    if 200 <= status < 300:
        return Outcome.SENT
    if status in (404, 410):
        return Outcome.GONE
    return Outcome.TRY_AGAIN if status in (408, 429) or status >= 500 else Outcome.REFUSED


def _request(subscription: PushSubscription, notification: Notification) -> tuple[bytes, dict[str, str]]:
    from webpush import WebPush
    from webpush.types import WebPushSubscription

    key = vapid_key()
    keys = {"p256dh": subscription.p256dh, "auth": subscription.auth}
    receiver = WebPushSubscription.model_validate({"endpoint": subscription.endpoint, "keys": keys})
    sender = WebPush(key.private_pem.encode(), key.public_pem.encode(), subscriber=_CONTACT)
    return sender.get(_message(subscription, notification), receiver).encrypted, {
        # Not the library's token, which is new each time and leaves the port out of its audience.
        "Authorization": f"vapid t={_jwt(subscription, key)}, k={key.application_server_key}",
        "Content-Encoding": "aes128gcm",
        "Content-Type": "application/octet-stream",
        "TTL": str(int(_KEPT_FOR.total_seconds())),
        "Urgency": "high",
    }


def _message(subscription: PushSubscription, notification: Notification) -> bytes:
    """Returns a declarative push message, which Safari shows by itself and the service worker elsewhere."""
    # Safari has looked for the badge in both places.
    badge = {"app_badge": import_string(settings.BADGE_COUNTER)()}
    shown = {
        "title": shorten(notification.title, _TITLE_CHARACTERS),
        "body": shorten(notification.body, _BODY_CHARACTERS),
        "navigate": subscription.origin + notification.page,
        "tag": digest(notification.key)[:32],  # A copy that is sent twice replaces the first.
    }
    message = {"web_push": 8030, "notification": {**shown, **badge}, **badge}
    return json.dumps(message, ensure_ascii=False).encode()


def _jwt(subscription: PushSubscription, key: VapidKey) -> str:
    import jwt

    now, signed_at = timezone.now(), subscription.jwt_signed_at
    if signed_at and signed_at <= now < signed_at + _JWT_REUSED:
        return subscription.jwt
    url = urlsplit(subscription.endpoint)
    audience = f"{url.scheme}://{url.netloc.lower().removesuffix(':443')}"
    claims = {"aud": audience, "exp": now + _JWT_LASTS, "sub": f"mailto:{_CONTACT}"}
    token = jwt.encode(claims, key.private_pem, algorithm="ES256")
    PushSubscription.objects.filter(pk=subscription.pk).update(jwt=token, jwt_signed_at=now)
    return token
