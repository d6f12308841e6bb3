"""Filters the headers between a browser and an app preview.

A browser shares cookies between the ports of one host name, so it sends the owner's login here too.
"""

from collections.abc import Iterable
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.messages.storage.cookie import CookieStorage
from starlette.requests import HTTPConnection

from ccbridge.core import tokens

Headers = list[tuple[str, str]]

COOKIE = "ccbridge_preview"
_HOP_BY_HOP = frozenset(
    {"connection", "keep-alive", "proxy-authorization", "te", "trailer", "transfer-encoding", "upgrade"}
)
# The app is addressed as 127.0.0.1, which every development server accepts, and hears of no other name.
_NOT_TO_APP = ("host", "cookie", "expect", "forwarded", "x-forwarded-", "tailscale-", "sec-websocket-")
# Besides the date, which our server adds, these would apply to the admin's port as well.
_NOT_TO_BROWSER = frozenset({"date", "clear-site-data", "strict-transport-security", "alt-svc"})


def is_own_address(request: HTTPConnection, url: str) -> bool:
    """Says whether `url` is on the previews' origin."""
    own = (request.headers.get("host", "").lower(), urlsplit(settings.PREVIEW_URL).netloc.lower())
    return _netloc(url) in own


def for_app(request: HTTPConnection, app_origin: str) -> Headers:
    headers = []
    for name, value in request.headers.items():
        if name in ("origin", "referer") and is_own_address(request, value):
            headers.append((name, app_origin + _without_origin(value)))
        elif not (name in _HOP_BY_HOP or name.startswith(_NOT_TO_APP) or _is_our_token(name, value)):
            headers.append((name, value))
    pairs = (pair.strip() for line in request.headers.getlist("cookie") for pair in line.split(";"))
    cookies = "; ".join(filter(_is_apps_cookie, pairs))
    return [*headers, ("cookie", cookies)] if cookies else headers


def for_browser(raw: Iterable[tuple[bytes, bytes]], app_port: int) -> Headers:
    # Every preview has the same addresses, so a browser's cache must tell them apart by our cookie.
    headers = [("vary", "Cookie")]
    for name, value in ((name.decode("latin-1").lower(), value.decode("latin-1")) for name, value in raw):
        if name == "location" and _netloc(value) in (f"127.0.0.1:{app_port}", f"localhost:{app_port}"):
            value = "/" + _without_origin(value).lstrip("/")
        is_our_cookie = name == "set-cookie" and not _is_apps_cookie(value.partition(";")[0])
        if not (name in _HOP_BY_HOP or name in _NOT_TO_BROWSER or is_our_cookie):
            headers.append((name, value))
    return headers


def encoded(headers: Headers) -> list[tuple[bytes, bytes]]:
    return [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]


def _is_apps_cookie(pair: str) -> bool:
    ours = (
        *(COOKIE, settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME),
        *(settings.LANGUAGE_COOKIE_NAME, CookieStorage.cookie_name),
    )
    # A browser sends a nameless cookie back as its bare value, which could spell one of ours.
    name, equals, _value = pair.partition("=")
    return bool(equals) and name.strip() not in ("", *ours)


def _is_our_token(name: str, value: str) -> bool:
    return name == "authorization" and value.partition(" ")[2].strip().startswith(tokens.PREFIX)


def _netloc(url: str) -> str | None:
    try:
        return urlsplit(url).netloc.lower() or None
    except ValueError:
        return None


def _without_origin(url: str) -> str:
    return urlsplit(url)._replace(scheme="", netloc="").geturl()
