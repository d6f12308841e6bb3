"""Decides which browsers may see an app preview: each trades a single-use link for a cookie."""

import secrets
import time

from django.conf import settings

from ccbridge.core.tokens import digest

LINK_PATH = "/.ccbridge/open/"
LINK_MINUTES = 15


class Admission:
    def __init__(self) -> None:
        self._link_deadlines: dict[str, float] = {}
        self._cookies: set[str] = set()

    def make_link(self) -> str:
        secret = secrets.token_urlsafe(24)
        self._link_deadlines[digest(secret)] = time.time() + LINK_MINUTES * 60
        return f"{settings.PREVIEW_URL}{LINK_PATH}{secret}"

    def redeem(self, secret: str) -> str | None:
        """Uses up the link with this secret, and returns a cookie's value if the link was good."""
        if self._link_deadlines.get(digest(secret), 0) < time.time():
            return None
        self._link_deadlines[digest(secret)] = 0
        cookie = secrets.token_urlsafe(24)
        self._cookies.add(digest(cookie))
        return cookie

    def issued(self, secret: str) -> bool:
        return digest(secret) in self._link_deadlines

    def accepts(self, cookie: str) -> bool:
        return digest(cookie) in self._cookies
