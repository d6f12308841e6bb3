"""Answers a plain form that arrives twice with its first response, so that it acts once.

A browser drops the first response when a button is tapped again. The second request must therefore get the
same cookies and the same page, such as a login or a new token. Those are secrets, so they stay in memory.
"""

import json
import threading
import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from ccbridge.core.tokens import digest

KEPT_SECONDS = 10
_ACTED = "_has_acted"


def has_acted(response: HttpResponse) -> HttpResponse:
    """Marks a page as the outcome of an action. A redirect counts as one anyway."""
    setattr(response, _ACTED, True)
    return response


@dataclass
class _Submission:
    browsers: set[str]
    """Holds the sender's CSRF cookie, and the one that a login gave it instead."""
    lock: threading.Lock = field(default_factory=threading.Lock)
    response: HttpResponse | None = None
    expires_at: float | None = None


class DoubleTapMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        browser = request.COOKIES.get(settings.CSRF_COOKIE_NAME)
        if not browser or not _is_plain_form(request):
            return self.get_response(request)
        submission = _submission(_fingerprint(request), browser)
        with submission.lock:
            if submission.response:
                return _copy(submission.response)
            try:
                response = self.get_response(request)
            finally:
                submission.expires_at = time.monotonic() + KEPT_SECONDS
            if response.status_code == 302 or hasattr(response, _ACTED):
                submission.response = _copy(response)
                if cookie := response.cookies.get(settings.CSRF_COOKIE_NAME):
                    submission.browsers.add(cookie.value)
            return response


_submissions: dict[str, _Submission] = {}
_submissions_lock = threading.Lock()


def _submission(fingerprint: str, browser: str) -> _Submission:
    """Returns the earlier submission of this form or a new one. Only a browser's latest form is kept."""
    with _submissions_lock:
        for key, each in list(_submissions.items()):
            is_superseded = key != fingerprint and browser in each.browsers
            if each.expires_at and (is_superseded or each.expires_at < time.monotonic()):
                del _submissions[key]
        known = _submissions.setdefault(fingerprint, _Submission({browser}))
        return known if browser in known.browsers else _Submission({browser})


def _is_plain_form(request: HttpRequest) -> bool:
    is_scripted = "HX-Request" in request.headers or "Authorization" in request.headers
    return request.method == "POST" and not is_scripted and "csrfmiddlewaretoken" in request.POST


def _fingerprint(request: HttpRequest) -> str:
    """Tells apart two showings of one form too, since Django masks the CSRF token anew for each page."""
    files = [(file.name, file.size) for _name, chosen in request.FILES.lists() for file in chosen]
    return digest(json.dumps([request.get_full_path(), sorted(request.POST.lists()), files]))


def _copy(response: HttpResponse) -> HttpResponse:
    """Copies a response, since the outer middleware compresses it in place."""
    copied = HttpResponse(response.content, status=response.status_code, headers=dict(response.headers))
    copied.cookies = deepcopy(response.cookies)
    return copied
