"""Authenticates a request to /mcp before its body is read."""

from django.conf import settings
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, Response
from starlette.types import Receive, Scope, Send

from ccbridge.core import tokens
from ccbridge.core.actors import Actor
from ccbridge.core.lean_imports import import_with_deferred_models
from ccbridge.web.api.errors import BODY_TOO_LARGE
from ccbridge.web.asgi.callers import bearer_secret
from ccbridge.web.asgi.threads import in_thread
from ccbridge.web.oauth import addresses, connectors


async def serve_mcp(scope: Scope, receive: Receive, send: Send) -> None:
    request = HTTPConnection(scope)
    secret = bearer_secret(request)
    if not secret or not (actor := await in_thread(_actor_for, secret)):
        await _challenge(scope, secret)(scope, receive, send)
    elif int(request.headers.get("content-length", 0)) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        await JSONResponse({"code": "too_large", "detail": BODY_TOO_LARGE}, 413)(scope, receive, send)
    else:
        # The SDK is slow to load and large, and many owners never connect a chat.
        server = await in_thread(import_with_deferred_models, "ccbridge.web.mcp.server")
        await server.serve({**scope, "auth": actor}, receive, send)


def _actor_for(secret: str) -> Actor | None:
    return tokens.actor_for(secret) or connectors.actor_for(secret)


def _challenge(scope: Scope, secret: str) -> Response:
    metadata = f"{addresses.origin_reached(scope)}/.well-known/oauth-protected-resource/mcp"
    error = 'error="invalid_token", ' if secret else ""
    detail = "Connect with OAuth, or send a valid token as `Authorization: Bearer TOKEN`."
    headers = {"WWW-Authenticate": f'Bearer {error}resource_metadata="{metadata}"'}
    return JSONResponse({"code": "unauthorized", "detail": detail}, 401, headers)
