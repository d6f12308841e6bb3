"""Limits request bodies, because Django spools a whole body to disk before any view can refuse it."""

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ccbridge.core.api.routes import unauthorized
from ccbridge.core.api.schemas import Error
from ccbridge.core.errors import Refusal, too_large
from ccbridge.web.api.errors import BODY_TOO_LARGE
from ccbridge.web.asgi.callers import token_actor
from ccbridge.web.asgi.threads import in_thread
from jobs.services import attachments

ANONYMOUS_BYTES = 1024 * 1024
_MULTIPART_FRAME_BYTES = 16 * 1024


class _BodyLimiter:
    """Lets a body grow past a small size only for a known caller, and never past its limit."""

    def __init__(self, request: HTTPConnection) -> None:
        self.request = request
        self.path = request.scope["path"]
        self.is_api = self.path.startswith("/api/")
        self.caller_is_known = False

    async def admit(self, size: int) -> None:
        if size > self._limit():
            raise too_large(BODY_TOO_LARGE)
        if size > ANONYMOUS_BYTES and not self.caller_is_known:
            await (self._require_token() if self.is_api else self._require_login())
            self.caller_is_known = True

    def response(self, refusal: Refusal) -> Response:
        if not self.is_api:
            return PlainTextResponse(refusal.detail, refusal.status)
        headers = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else None
        return JSONResponse(Error.body(refusal), refusal.status, headers)

    def _limit(self) -> int:
        if self.path == "/api/v1/attachments":
            return attachments.MAX_BYTES + _MULTIPART_FRAME_BYTES
        text = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        return attachments.MAX_BYTES + text if self.path.startswith("/admin/") else text

    async def _require_token(self) -> None:
        if (actor := await token_actor(self.request)) is None:
            raise unauthorized()
        if self.path == "/api/v1/attachments":
            actor.require("write")

    async def _require_login(self) -> None:
        session = SessionStore(self.request.cookies.get(settings.SESSION_COOKIE_NAME))
        if not await in_thread(session.has_key, SESSION_KEY):
            raise Refusal("forbidden", "Log in, then send this again.", status=403)


def limit_bodies(app: ASGIApp) -> ASGIApp:
    async def limited(scope: Scope, receive: Receive, send: Send) -> None:
        limiter = _BodyLimiter(HTTPConnection(scope))
        size = 0

        async def counted() -> Message:
            # A chunked body declares no length.
            nonlocal size
            message = await receive()
            if body := message.get("body"):
                size += len(body)
                await limiter.admit(size)
            return message

        try:
            await limiter.admit(int(limiter.request.headers.get("content-length", 0)))
            await app(scope, counted, send)
        except Refusal as refusal:
            await limiter.response(refusal)(scope, receive, send)

    return limited
