"""Gives every REST route its token check, scope check and idempotency."""

from collections.abc import Callable
from typing import Any, cast

from django.http import HttpRequest
from ninja.security import HttpBearer
from pydantic import BaseModel

from ccbridge.core import idempotency, tokens
from ccbridge.core.actors import Actor
from ccbridge.core.api.schemas import Error, Input
from ccbridge.core.errors import Refusal

_ERRORS = frozenset({401, 403, 404, 409, 413, 422})


class Request(HttpRequest):
    auth: Actor
    answer_schema: Any


def unauthorized() -> Refusal:
    return Refusal(
        "unauthorized",
        "Send a valid token as `Authorization: Bearer TOKEN`; `ccbridge create_token NAME` makes one.",
        status=401,
    )


class BearerToken(HttpBearer):
    """Checks the scope ahead of the service, so that a refused caller's body is never parsed."""

    def __init__(self, scope: str, returns: Any = None) -> None:
        super().__init__()
        self.scope = scope
        self.returns = returns

    def authenticate(self, request: HttpRequest, token: str) -> Actor | None:
        if actor := tokens.actor_for(token.strip()):
            actor.require(self.scope)
            cast(Request, request).answer_schema = self.returns
        return actor


def needs(scope: str, returns: Any, *statuses: int) -> dict[str, Any]:
    """Returns the options of a route that requires `scope` and answers with the schema `returns`."""
    return {
        "auth": BearerToken(scope, returns),
        "response": {**dict.fromkeys(statuses or [200], returns), _ERRORS: Error},
        "openapi_extra": {"x-scope": scope},
    }


def once(request: Request, body: Input, action: Callable[[Actor], BaseModel]) -> Any:
    return idempotency.once(
        lambda by: action(by).model_dump(mode="json"),
        by=request.auth,
        route=request.path,
        request_id=body.request_id,
        body=body.arguments(),
    )
