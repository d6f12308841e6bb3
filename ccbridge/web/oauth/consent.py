"""Serves the page on which the owner authorizes a chat, behind the admin's login on the private socket."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from csp.decorators import csp_update
from django.contrib import admin
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from oauth2_provider.exceptions import FatalClientError, OAuthToolkitError
from oauth2_provider.oauth2_backends import OAuthLibCore
from oauthlib.common import add_params_to_uri
from oauthlib.oauth2 import (
    InvalidClientIdError,
    InvalidRequestError,
    MismatchingRedirectURIError,
    OAuth2Error,
)

from ccbridge.core.actors import DEFAULT_SCOPES, OWNER
from ccbridge.core.text import shorten
from ccbridge.web.oauth import addresses, connectors

MEANINGS = {
    "read": gettext_lazy("Read jobs, their logs and results, and the tracked files of every repo."),
    "write": gettext_lazy("Start, answer and cancel jobs. A job runs commands on this machine."),
    "merge": gettext_lazy("Merge and revert jobs, and commit notes."),
    "approve": gettext_lazy("Allow a command that a repo's rules would ask you about."),
}
_CHALLENGE = re.compile(r"[A-Za-z0-9._~-]{43,128}")
_FIELDS = ("client_id", "redirect_uri", "response_type", "state", "code_challenge", "code_challenge_method")


@dataclass(frozen=True)
class AuthorizationRequest:
    """Holds an authorization request that the toolkit has found valid."""

    connector: str
    scopes: list[str]
    credentials: dict[str, Any]

    @property
    def callback(self) -> str:
        return self.credentials["redirect_uri"]


def consent(request: HttpRequest) -> HttpResponse:
    """Shows and handles the consent form. It posts to the same address, so both steps check one query."""
    connectors.add_if_known(client_id=request.GET.get("client_id", ""), by=OWNER)
    resources = request.GET.getlist("resource")
    if not all(map(addresses.is_our_resource, resources)):
        sentence = _(
            "The chat used another address than %(url)s. Correct it there, or set CCBRIDGE_PUBLIC_URL."
        )
        return _cannot_connect(request, sentence % {"url": addresses.mcp_url()})
    try:
        authorization = _read(request, resources)
        return (
            _decide(request, authorization)
            if request.method == "POST"
            else _consent_page(request, authorization)
        )
    except FatalClientError as failure:
        return _cannot_connect(request, _explain(request, failure.oauthlib_error))
    except OAuthToolkitError as failure:
        return _error_redirect(failure.oauthlib_error.redirect_uri, failure.oauthlib_error.twotuples)


def _read(request: HttpRequest, resources: list[str]) -> AuthorizationRequest:
    scopes, found = OAuthLibCore().validate_authorization_request(request)
    if not _CHALLENGE.fullmatch(found["code_challenge"]) or found["code_challenge_method"] != "S256":
        raise OAuthToolkitError(InvalidRequestError("Use PKCE with S256.", request=found["request"]))
    credentials = {name: found[name] for name in _FIELDS if name in found}
    return AuthorizationRequest(str(found["request"].client), scopes, {**credentials, "resource": resources})


def _consent_page(
    request: HttpRequest, authorization: AuthorizationRequest, problem: str = ""
) -> HttpResponse:
    callback = urlsplit(authorization.callback)
    ticked = request.POST.getlist("granted") if request.method == "POST" else DEFAULT_SCOPES
    context = {
        "title": _("Connect %(name)s?") % {"name": authorization.connector},
        "scopes": [(scope, MEANINGS[scope], scope in ticked) for scope in authorization.scopes],
        "callback_host": callback.netloc,
        "problem": problem,
    }
    # A browser holds every redirect after a form to `form-action`, also those that the chat host adds.
    may_leave: Any = csp_update({"form-action": [f"{callback.scheme}://{callback.netloc}", "https:"]})
    return may_leave(_page)(request, "web/oauth/consent.html", context)


def _decide(request: HttpRequest, authorization: AuthorizationRequest) -> HttpResponse:
    granted = [scope for scope in authorization.scopes if scope in request.POST.getlist("granted")]
    allowed = "allow" in request.POST
    if allowed and not granted:
        return _consent_page(request, authorization, _("Tick at least one, or tap Cancel."))
    callback, *_rest = OAuthLibCore().create_authorization_response(
        request, granted, authorization.credentials, allowed
    )
    return HttpResponseRedirect(callback)


def _error_redirect(callback: str, error: list[tuple[str, str]]) -> HttpResponse:
    return HttpResponseRedirect(add_params_to_uri(callback, [*error, ("iss", addresses.issuer())]))


def _explain(request: HttpRequest, error: OAuth2Error) -> str:
    if isinstance(error, InvalidClientIdError | MismatchingRedirectURIError):
        sentence = _(
            "No connector has this client ID and callback. If you are connecting a chat yourself, add a"
            " connector with the callback %(url)s, and give the chat its client ID."
        )
        return sentence % {"url": shorten(request.GET.get("redirect_uri", ""), 300)}
    return _("The chat's request is not valid (%(cause)s); connect again from the chat.") % {
        "cause": error.description
    }


def _cannot_connect(request: HttpRequest, problem: str) -> HttpResponse:
    return _page(
        request, "web/oauth/refused.html", {"title": _("This chat cannot connect"), "problem": problem}, 400
    )


def _page(request: HttpRequest, template: str, context: dict[str, Any], status: int = 200) -> HttpResponse:
    return render(request, template, {**admin.site.each_context(request), **context}, status=status)
