"""Keeps a page on another port of this host, such as an app preview, from using the owner's login.

To a browser that page is on the same site, so `SameSite` does not hold the login cookie back.
"""

from django.conf import settings
from starlette.requests import HTTPConnection
from starlette.types import Scope


def borrows_login(scope: Scope) -> bool:
    """Says whether such a page sent the request with the login, other than by a link to one of our pages."""
    request = HTTPConnection(scope)
    if request.headers.get("sec-fetch-site") != "same-site" or "authorization" in request.headers:
        return False
    is_link = scope["method"] == "GET" and request.headers.get("sec-fetch-dest") == "document"
    return not is_link and settings.SESSION_COOKIE_NAME in request.cookies
