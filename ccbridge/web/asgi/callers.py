"""Identifies the caller for the ASGI layers that run before Django."""

from starlette.requests import HTTPConnection

from ccbridge.core import tokens
from ccbridge.core.actors import Actor
from ccbridge.web.asgi.threads import in_thread


def bearer_secret(request: HTTPConnection) -> str:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


async def token_actor(request: HTTPConnection) -> Actor | None:
    secret = bearer_secret(request)
    return await in_thread(tokens.actor_for, secret) if secret else None
