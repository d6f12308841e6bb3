"""Sends each request to Django or to the MCP server."""

from typing import Any

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from artifacts.asgi import serve_files
from ccbridge.web.asgi import sockets
from ccbridge.web.asgi.bodies import limit_bodies
from ccbridge.web.asgi.waiting import long_poll
from ccbridge.web.mcp.endpoint import serve_mcp

_NOT_PUBLIC = {"code": "not_found", "detail": "This address serves only /mcp."}


class Gateway:
    def __init__(self, django: Any) -> None:
        self._django = limit_bodies(long_poll(serve_files(django)))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await self._app_for(scope)(scope, receive, send)
        elif scope["type"] == "lifespan":
            for _step in ("startup", "shutdown"):
                await send({"type": f"{(await receive())['type']}.complete"})
        else:
            await send({"type": "websocket.close"})

    def _app_for(self, scope: Scope) -> ASGIApp:
        if sockets.is_public(scope) and scope["path"] not in sockets.PUBLIC_PATHS:
            return JSONResponse(_NOT_PUBLIC, 404)
        return serve_mcp if scope["path"] in sockets.MCP_PATHS else self._django
