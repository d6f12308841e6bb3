from django.contrib.auth import SESSION_KEY
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin

from ccbridge.core.language import remember_language


class SecureCookiesMiddleware(MiddlewareMixin):
    """Marks cookies as secure on HTTPS requests.

    A setting would not do, because one service answers both on HTTPS through a proxy and on plain loopback.
    """

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        if request.is_secure():
            for cookie in response.cookies.values():
                cookie["secure"] = True
        return response


class OwnerVisitMiddleware(MiddlewareMixin):
    """Keeps a login that is in use from expiring, and notes the language to write alerts in."""

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        is_page = request.session.accessed and "HX-Request" not in request.headers
        if is_page and SESSION_KEY in request.session:
            # Once a day, so that reading pages stays a read.
            if request.session.get("visited") != (today := timezone.localdate().isoformat()):
                request.session["visited"] = today
            if "Accept-Language" in request.headers:
                remember_language(request.LANGUAGE_CODE)
        return response
