"""Sends each request to Django, the MCP server or the proxy of app previews."""

from typing import Any

from starlette.responses import JSONResponse, PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from artifacts.asgi import serve_files
from ccbridge.web.asgi import sockets
from ccbridge.web.asgi.bodies import limit_bodies
from ccbridge.web.asgi.outage import explaining_outage
from ccbridge.web.asgi.same_site import borrows_login
from ccbridge.web.asgi.waiting import long_poll
from ccbridge.web.mcp.endpoint import serve_mcp

_NOT_PUBLIC = {"code": "not_found", "detail": "This address serves only /mcp."}


class Gateway:
    def __init__(self, django: Any) -> None:
        self._django = limit_bodies(long_poll(serve_files(django)))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if sockets.is_for_previews(scope):
            # Its HTTP and WebSocket clients stay out of memory until a preview is opened.
            from ccbridge.web.preview_proxy.app import serve_app_preview

            await serve_app_preview(scope, receive, send)
        elif scope["type"] == "http":
            await explaining_outage(self._app_for(scope), scope, receive, send)
        elif scope["type"] == "lifespan":
            for _step in ("startup", "shutdown"):
                await send({"type": f"{(await receive())['type']}.complete"})
        else:
            await send({"type": "websocket.close"})

    def _app_for(self, scope: Scope) -> ASGIApp:
        if sockets.is_public(scope) and scope["path"] not in sockets.PUBLIC_PATHS:
            return JSONResponse(_NOT_PUBLIC, 404)
        if borrows_login(scope):
            return PlainTextResponse("Another origin's page may not use your login.", 403)
        return serve_mcp if scope["path"] in sockets.MCP_PATHS else self._django
