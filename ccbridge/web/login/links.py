"""Creates the owner's account and the single-use links that log it in."""

import io
import secrets
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone

from ccbridge.core.tokens import digest
from ccbridge.web.models import LoginLink

OWNER_NAME = "owner"
LINK_MINUTES = 15


def ensure_owner() -> User:
    """Returns the owner's account, creating it if needed. It has no password until the owner sets one."""
    rights = {"is_staff": True, "is_superuser": True, "password": make_password(None)}
    return User.objects.get_or_create(username=OWNER_NAME, defaults=rights)[0]


def make_login_link(base_url: str | None = None) -> str:
    ensure_owner()
    secret, now = secrets.token_urlsafe(24), timezone.now()
    LoginLink.objects.filter(expires_at__lte=now).delete()
    LoginLink.objects.create(digest=digest(secret), expires_at=now + timedelta(minutes=LINK_MINUTES))
    # Not reverse(): the supervisor never loads the URLs.
    return f"{(base_url or settings.BASE_URL).rstrip('/')}/login/{secret}/"


def is_usable(secret: str) -> bool:
    return _usable(secret).exists()


def consume(secret: str) -> bool:
    """Deletes the link, and returns True for exactly one caller."""
    deleted, _ = _usable(secret).delete()
    return deleted > 0


def cancel_all() -> None:
    LoginLink.objects.all().delete()


def _usable(secret: str) -> QuerySet[LoginLink]:
    return LoginLink.objects.filter(digest=digest(secret), expires_at__gt=timezone.now())


def qr_code(url: str) -> str:
    """Draws the URL as a QR code in block characters, for a terminal."""
    import segno

    drawing = io.StringIO()
    segno.make_qr(url, error="L").terminal(out=drawing, compact=True, border=2)
    return drawing.getvalue().rstrip("\n")


def qr_svg(url: str) -> str:
    import segno

    return segno.make_qr(url).svg_inline(omitsize=True, light="#fff", svgclass="qr", lineclass=None)
