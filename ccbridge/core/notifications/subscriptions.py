"""Keeps the Web Push subscriptions of the owner's browsers, and the key that they are bound to."""

import ipaddress
import re
from base64 import b64decode
from urllib.parse import urlsplit

from django.utils.translation import gettext as _

from ccbridge.core.actors import CONFIGURE, Actor
from ccbridge.core.errors import Refusal, invalid
from ccbridge.core.models import PushSubscription, VapidKey
from ccbridge.core.tokens import digest

MAX_SUBSCRIPTIONS = 20
_PLAIN_URL = re.compile(r"[!-\[\]-~]{1,2000}")
_DOMAIN = re.compile(r"([a-z0-9-]{1,63}\.)+[a-z][a-z0-9-]{1,62}")
_SYSTEMS = ("iPhone", "iPad", "Android", "Mac", "Windows", "Linux")
_BROWSERS = {"Firefox": "Firefox", "Edg": "Edge", "Chrome": "Chrome", "AppleWebKit": "Safari"}


def vapid_key() -> VapidKey:
    """Returns the key, which is made when it is first needed."""
    if key := VapidKey.objects.first():
        return key
    from webpush.vapid import VAPID

    private, public, for_browsers = VAPID.generate_keys()
    pair = {"private_pem": private.decode(), "public_pem": public.decode()}
    return VapidKey.objects.get_or_create(pk=1, defaults={**pair, "application_server_key": for_browsers})[0]


def subscribe(
    *, endpoint: str, p256dh: str, auth: str, origin: str, user_agent: str, earlier: str = "", by: Actor
) -> PushSubscription:
    """Stores or renews a browser's subscription. `earlier` is the digest of the one it stored last."""
    by.require(CONFIGURE)
    if not _is_push_service(endpoint):
        raise invalid(_("This browser's push service has no public HTTPS address; try another browser."))
    if not _are_keys(p256dh, auth):
        raise invalid(_("This browser gave keys that cannot be used; try another browser."))
    rows, key = PushSubscription.objects, digest(endpoint)
    fields = {"endpoint": endpoint, "p256dh": p256dh, "auth": auth, "origin": origin}
    if key == earlier and (unchanged := rows.filter(digest=key, **fields).first()):
        return unchanged  # So that opening the inbox stays a read.
    if key == earlier and not rows.filter(digest=key).exists():
        raise Refusal("gone", _("Alerts to this device have ended; turn them on again."), status=410)
    if rows.exclude(digest__in=[key, earlier]).count() >= MAX_SUBSCRIPTIONS:
        raise Refusal("too_many", _("Too many devices get alerts; remove one under More → Notifications."))
    subscription, _is_new = rows.update_or_create(digest=key, defaults={**fields, "name": _name(user_agent)})
    rows.filter(digest=earlier).exclude(digest=key).delete()
    return subscription


def unsubscribe(*, key: str, by: Actor) -> None:
    by.require(CONFIGURE)
    PushSubscription.objects.filter(digest=key).delete()


def unsubscribe_others(*, key: str, by: Actor) -> None:
    by.require(CONFIGURE)
    PushSubscription.objects.exclude(digest=key).delete()


def _is_push_service(endpoint: str) -> bool:
    """Accepts HTTPS to a domain name or a public address, and also plain HTTP on this machine itself."""
    try:
        url = urlsplit(endpoint)
        if not _PLAIN_URL.fullmatch(endpoint) or "@" in url.netloc or url.port == 0:
            return False
        host = url.hostname or ""
        if host == "localhost":
            return url.scheme in ("http", "https")
        if _DOMAIN.fullmatch(host):
            return url.scheme == "https"
        address = ipaddress.ip_address(host)
    except ValueError:
        return False
    if address.is_loopback:
        return url.scheme in ("http", "https")
    return url.scheme == "https" and address.is_global


def _are_keys(p256dh: str, auth: str) -> bool:
    from cryptography.hazmat.primitives.asymmetric import ec

    try:
        point, secret = _decode(p256dh), _decode(auth)
        ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)
    except ValueError:
        return False
    return (len(point), len(secret)) == (65, 16) and len(p256dh) <= 88 and len(auth) <= 24


def _decode(key: str) -> bytes:
    return b64decode(key + "=" * (-len(key) % 4), altchars=b"-_", validate=True)


def _name(user_agent: str) -> str:
    system = next((name for name in _SYSTEMS if name in user_agent), "")
    browser = next((name for mark, name in _BROWSERS.items() if mark in user_agent), "")
    return " ".join(filter(None, [system, browser])) or "?"
