"""Handles a button's POST in the admin: the action runs once, and a refusal is shown as its message."""

import json
from collections.abc import Callable

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from ccbridge.core import idempotency
from ccbridge.core.actors import OWNER, Actor
from ccbridge.core.errors import Refusal
from ccbridge.core.tokens import digest


def act_once(request: HttpRequest, action: Callable[[Actor], int]) -> int:
    """Runs `action` once for the same form and content, and returns its id.

    An edited form is a new request, but one that a live update has given another `seen` is not.
    """
    fields = [
        field for field in sorted(request.POST.lists()) if field[0] not in ("csrfmiddlewaretoken", "seen")
    ]
    files = [(file.name, file.size) for file in request.FILES.getlist("files")]
    request_id = request.POST.get("request_id") and digest(json.dumps([fields, files]))
    return idempotency.once(action, by=OWNER, route=request.path, request_id=request_id, body=None)


def posted_text(request: HttpRequest, name: str) -> str:
    """Returns a posted field with LF line breaks, since a browser sends each as CRLF."""
    return request.POST.get(name, "").replace("\r\n", "\n")


def done(request: HttpRequest) -> HttpResponse:
    return HttpResponse(status=204) if "HX-Request" in request.headers else _back(request)


def refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    if "HX-Request" in request.headers:
        return refusal_response(refusal)
    messages.error(request, refusal.detail)
    return _back(request)


def refusal_response(refusal: Refusal) -> HttpResponse:
    return HttpResponse(refusal.detail, "text/plain; charset=utf-8", status=refusal.status)


def _back(request: HttpRequest) -> HttpResponse:
    page = request.headers.get("Referer", "")
    is_ours = url_has_allowed_host_and_scheme(page, request.get_host())
    return HttpResponseRedirect(page if is_ours else reverse("admin:index"))
