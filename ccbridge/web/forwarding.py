"""The pages of a job, a repo or an artifact are drawn by the machine that has its files.

This machine has checked the login and the CSRF token by then. While the other is away, this one draws
what the database holds.
"""

from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.contrib.messages.storage.base import BaseStorage, Message
from django.core.exceptions import MiddlewareNotUsed
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.middleware.csrf import get_token
from django.template.response import SimpleTemplateResponse
from django.urls import resolve
from django.utils import timezone, translation
from django.utils.deprecation import MiddlewareMixin
from django_htmx.middleware import HtmxDetails

from artifacts.models import Artifact
from ccbridge.core import machines
from ccbridge.core.errors import Refusal
from ccbridge.core.machines import calls, registry
from ccbridge.ui.actions import refusal_response, refused
from jobs.models import Job
from repos.models import Repo

_MACHINE_BY_PAGE = {
    "jobs_job_": calls.machine_by("pk", Job, "pk"),
    "repos_repo_": calls.machine_by("pk", Repo, "pk"),
    "artifacts_artifact_": calls.machine_by("pk", Artifact, "pk", "job__machine"),
}
_HEADERS = ("HTTP_HX_", "HTTP_REFERER", "HTTP_ACCEPT", "QUERY_STRING", "SCRIPT_NAME", "CSRF_COOKIE")


class ForwardingMiddleware(MiddlewareMixin):
    def __init__(self, get_response: Any) -> None:
        if not machines.is_shared():
            raise MiddlewareNotUsed
        super().__init__(get_response)

    def process_view(self, request: HttpRequest, _view: Any, _args: Any, kwargs: Any) -> HttpResponse | None:
        if not (machine := _other_machine(request, kwargs)):
            return None
        try:
            response, unshown = calls.call(machine, draw, Visit.of(request))
        except Refusal as refusal:
            messages.get_messages(request).used = False  # type: ignore[union-attr]
            if request.method != "GET":
                return refused(request, refusal)
            return None if refusal.code == registry.AWAY else refusal_response(refusal)
        for message in unshown:
            messages.add_message(request, message.level, message.message)
        if response is None:
            raise Http404
        return response


def _other_machine(request: HttpRequest, kwargs: dict[str, Any]) -> str:
    """Returns the machine that should draw the page, if it is online and not this one."""
    pk = str(kwargs.get("pk") or kwargs.get("object_id") or "")
    page = (request.resolver_match and request.resolver_match.url_name) or ""
    for prefix, machine_of in _MACHINE_BY_PAGE.items():
        if page.startswith(prefix) and pk.isdecimal() and len(pk) < 19 and request.user.is_staff:
            machine = machine_of(pk=int(pk))
            return machine if not machines.is_local(machine) and registry.is_online(machine) else ""
    return ""


@dataclass(frozen=True)
class Visit:
    """Holds what a view may ask of its request."""

    method: str
    path: str
    query: QueryDict
    form: QueryDict
    meta: dict[str, str]
    host: str
    scheme: str
    user_id: Any
    time_zone: str
    messages: list[Message]

    @classmethod
    def of(cls, request: HttpRequest) -> "Visit":
        get_token(request)
        return cls(
            method=request.method or "GET",
            path=request.path,
            query=request.GET,
            form=request.POST,
            meta={name: value for name, value in request.META.items() if name.startswith(_HEADERS)},
            host=request.get_host(),
            scheme=request.scheme or "http",
            user_id=request.user.pk,
            time_zone=timezone.get_current_timezone_name(),
            messages=list(messages.get_messages(request)),
        )


def draw(visit: Visit) -> tuple[HttpResponse | None, list[Message]]:
    """Returns the page, or None if there is none, and the messages that are left for the next one."""
    request = _ForwardedRequest(visit)
    match = request.resolver_match = resolve(visit.path)
    try:
        with timezone.override(visit.time_zone):
            response = match.func(request, *match.args, **match.kwargs)
            if isinstance(response, SimpleTemplateResponse):
                response.render()
    except Http404:
        return None, visit.messages
    request._messages.update(response)
    return response, request._messages.unshown


class _ForwardedRequest(HttpRequest):
    csrf_processing_done = True

    def __init__(self, visit: Visit) -> None:
        super().__init__()
        self._visit = visit
        self.method, self.path, self.path_info = visit.method, visit.path, visit.path
        self.GET, self.POST, self.META = visit.query, visit.form, dict(visit.meta)  # type: ignore[assignment]
        self.COOKIES = {settings.CSRF_COOKIE_NAME: visit.meta["CSRF_COOKIE"]}
        self.user, self.LANGUAGE_CODE = User.objects.get(pk=visit.user_id), translation.get_language() or "en"
        self.htmx, self._messages = HtmxDetails(self), _CarriedMessages(self, visit.messages)

    def get_host(self) -> str:
        return self._visit.host

    def _get_scheme(self) -> str:
        return self._visit.scheme


class _CarriedMessages(BaseStorage):
    def __init__(self, request: HttpRequest, carried: list[Message]) -> None:
        super().__init__(request)
        self.unshown = carried

    def _get(self) -> tuple[list[Message], bool]:
        return list(self.unshown), True

    def _store(self, left: list[Message], response: HttpResponse) -> None:
        self.unshown = left
