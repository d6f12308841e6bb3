"""Gives every error under /api/ the same shape, whichever layer raises it."""

import sys
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any

from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.multipartparser import MultiPartParserError
from django.utils.log import log_response
from django.views import defaults
from django.views.decorators.csrf import csrf_exempt
from ninja.errors import AuthenticationError, HttpError, ValidationError

from ccbridge.core import reconnecting
from ccbridge.core.api.routes import unauthorized
from ccbridge.core.api.schemas import Error
from ccbridge.core.api.withholding import refusal_for
from ccbridge.core.errors import Refusal, invalid, not_found, too_large
from ccbridge.core.text import shorten

HANDLED = (Refusal, HttpError, ValidationError, SuspiciousOperation, MultiPartParserError)
BODY_TOO_LARGE = "The request is too large; a brief, reply or note may be 1 MB, and an attachment 500 MB."


def respond(refusal: Refusal) -> HttpResponse:
    response = JsonResponse(Error.body(refusal), status=refusal.status)
    if refusal.status == 401:
        response["WWW-Authenticate"] = "Bearer"
    return response


def handle(request: HttpRequest, error: Any) -> HttpResponse:
    match error:
        case Refusal():
            return respond(refusal_for(getattr(request, "auth", None), error))
        case AuthenticationError():
            return respond(unauthorized())
        case ValidationError():
            return respond(invalid_fields((_field(item["loc"]), item) for item in error.errors))
        case RequestDataTooBig():
            return respond(too_large(BODY_TOO_LARGE))
        case HttpError():
            return respond(
                invalid(f"The body is not valid JSON ({error.__cause__}); send an object in UTF-8.")
            )
    return respond(invalid(f"The request cannot be read ({shorten(str(error), 200)}); correct it."))


def invalid_fields(problems: Iterable[tuple[str, Mapping[str, Any]]]) -> Refusal:
    """Builds one refusal from pydantic's errors, each paired with the name of its field."""
    sentences: dict[str, str] = {}
    for name, problem in problems:
        sentences.setdefault(name, _sentence(shorten(name, 100), problem))
    return invalid(" ".join(list(sentences.values())[:10]))


def _field(location: tuple[Any, ...]) -> str:
    # After the source comes the name of the route's argument, where that is a schema.
    names = location[2:] if location[0] == "body" else location[1:]
    return str(names[0]) if names else "body"


def _sentence(name: str, problem: Mapping[str, Any]) -> str:
    if problem["type"] == "extra_forbidden":
        return f"There is no field `{name}`; leave it out or check its spelling."
    if name == "body":
        return "Send a JSON object as the body."
    if problem["type"] == "missing":
        return f"`{name}` is missing; add it."
    return f"`{name}` is not valid: {problem['msg']}."


def explain_wrong_method(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    def explained(request: HttpRequest, **arguments: Any) -> HttpResponse:
        response = view(request, **arguments)
        if response.status_code != 405:
            return response
        allowed = response["Allow"]
        response = respond(Refusal("method_not_allowed", f"Use {allowed} on this route.", status=405))
        response["Allow"] = allowed
        return response

    return explained


@csrf_exempt
def unknown_route(request: HttpRequest) -> HttpResponse:
    return respond(not_found("There is no such route; /api/v1/openapi.json lists them."))


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if not request.path.startswith("/api/"):
        return defaults.bad_request(request, exception)
    sentence = "The request cannot be read; check that its host is the one in CCBRIDGE_URL."
    return respond(Refusal("bad_request", sentence, status=400))


def server_error(request: HttpRequest) -> HttpResponse:
    is_api = request.path.startswith("/api/")
    if refusal := reconnecting.outage(error := sys.exception()):
        sentence = HttpResponse(refusal.detail, status=503, content_type="text/plain; charset=utf-8")
        response = respond(refusal) if is_api else sentence
        # Django logs a response once, so this line takes the place of its traceback.
        log_response("%s: %s", request.path, str(error), response=response, request=request, level="warning")
        return response
    if not is_api:
        return defaults.server_error(request)
    return respond(Refusal("server_error", "cc-bridge failed; the log of `serve` has the cause.", status=500))
