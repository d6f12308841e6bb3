"""Serves the endpoints that a chat host calls by itself: discovery, and code and token exchange."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.urls import reverse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from oauth2_provider.models import clear_expired
from oauth2_provider.views import RevokeTokenView, TokenView

from ccbridge.core.actors import SCOPES
from ccbridge.web.oauth import addresses

View = Callable[[HttpRequest], HttpResponse]

_AUTH_METHODS = ["none", "client_secret_post", "client_secret_basic"]
_GRANT_TYPES = ["authorization_code", "refresh_token"]


@require_safe
def resource_metadata(request: HttpRequest) -> HttpResponse:
    """Returns the protected resource metadata of RFC 9728."""
    return _document(
        resource=f"{addresses.origin_reached(getattr(request, 'scope', {}))}/mcp",
        resource_name="cc-bridge",
        authorization_servers=[addresses.issuer()],
        bearer_methods_supported=["header"],
    )


@require_safe
def server_metadata(request: HttpRequest) -> HttpResponse:
    """Returns the authorization server metadata of RFC 8414.

    The toolkit's own document would put the consent page on the public address.
    """
    return _document(
        issuer=addresses.issuer(),
        authorization_endpoint=_consent_url(),
        token_endpoint=addresses.issuer() + reverse("oauth_token"),
        revocation_endpoint=addresses.issuer() + reverse("oauth_revoke"),
        response_types_supported=["code"],
        grant_types_supported=_GRANT_TYPES,
        code_challenge_methods_supported=["S256"],
        token_endpoint_auth_methods_supported=_AUTH_METHODS,
        revocation_endpoint_auth_methods_supported=_AUTH_METHODS,
        authorization_response_iss_parameter_supported=True,
        client_id_metadata_document_supported=True,
    )


@require_safe
def to_consent(request: HttpRequest) -> HttpResponse:
    """Redirects to the consent page, for a host that guesses its address instead of reading it."""
    return HttpResponseRedirect(f"{_consent_url()}?{request.GET.urlencode()}")


def reject_malformed(view: View) -> View:
    """Guards the toolkit against input that crashes it: a stray % in the query, and NUL on PostgreSQL."""

    @wraps(view)
    def checked(request: HttpRequest) -> HttpResponse:
        request.META["QUERY_STRING"] = request.GET.urlencode()
        values = (
            value for data in (request.GET, request.POST) for _name, each in data.lists() for value in each
        )
        return _error("invalid_request") if any("\0" in value for value in values) else view(request)

    return checked


@csrf_exempt
@reject_malformed
def token(request: HttpRequest) -> HttpResponse:
    if request.method == "POST" and request.POST.get("grant_type") not in _GRANT_TYPES:
        return _error("unsupported_grant_type")
    response = TokenView.as_view()(request)
    if response.status_code == 200:
        clear_expired()  # Every refresh leaves a row behind.
    return response


revoke = reject_malformed(RevokeTokenView.as_view())


def _consent_url() -> str:
    return settings.BASE_URL + reverse("oauth_consent")


def _document(**fields: Any) -> HttpResponse:
    return JsonResponse({**fields, "scopes_supported": SCOPES}, headers={"Access-Control-Allow-Origin": "*"})


def _error(code: str) -> HttpResponse:
    return JsonResponse({"error": code}, status=400)
