"""Passes a request or a WebSocket on to an app preview's port."""

import asyncio
from contextlib import suppress

import httpx2
from starlette.requests import ClientDisconnect, Request
from starlette.responses import StreamingResponse
from starlette.types import Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.frames import EXTERNAL_CLOSE_CODES, CloseCode
from websockets.typing import Subprotocol

from ccbridge.web.preview_proxy import headers
from jobs.app_previews.process import HOST

_MESSAGE_BYTES = 16 * 1024 * 1024
# A bare transport keeps no cookies and follows no redirect. It never speaks TLS, so it loads no certificates.
_transport = httpx2.AsyncHTTPTransport(
    verify=False, limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0)
)


class NoAnswer(Exception):
    """The app gave no response, and nothing has been sent to the browser."""


class _Connection(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        """Follows no redirect, by which a sandboxed app could have us connect elsewhere."""
        return exc


async def forward_request(request: Request, send: Send, port: int) -> None:
    origin = f"http://{HOST}:{port}"
    has_body = "content-length" in request.headers or "transfer-encoding" in request.headers
    outgoing = httpx2.Request(
        request.method,
        origin,
        headers=headers.encoded(headers.for_app(request, origin)),
        content=request.stream() if has_body else None,
        extensions={"target": _target(request.scope)},
    )
    try:
        answer = await _transport.handle_async_request(outgoing)
    except (httpx2.TransportError, ClientDisconnect) as error:
        raise NoAnswer from error
    try:
        response = StreamingResponse(answer.aiter_raw(), answer.status_code)
        response.raw_headers = headers.encoded(headers.for_browser(answer.headers.raw, port))
        with suppress(httpx2.TransportError):  # The server then drops the unfinished response.
            await response(request.scope, request.receive, send)
    finally:
        await answer.aclose()


async def forward_websocket(browser: WebSocket, port: int) -> None:
    try:
        app = await _Connection(
            f"ws://{HOST}:{port}/{_target(browser.scope).decode('latin-1').removeprefix('/')}",
            additional_headers=headers.for_app(browser, f"http://{HOST}:{port}"),
            subprotocols=[Subprotocol(name) for name in browser.scope["subprotocols"]] or None,
            user_agent_header=None,
            proxy=None,
            compression=None,
            ping_interval=None,
            max_size=_MESSAGE_BYTES,
        )
    except (OSError, ValueError, WebSocketException):
        await browser.close()
        return
    async with app:
        await browser.accept(app.subprotocol)
        await asyncio.gather(_to_app(browser, app), _to_browser(app, browser))


async def _to_app(browser: WebSocket, app: ClientConnection) -> None:
    with suppress(ConnectionClosed):
        while (message := await browser.receive())["type"] == "websocket.receive":
            await app.send(message["bytes"] if message.get("text") is None else message["text"])
        await app.close(_sendable(message.get("code")), message.get("reason") or "")


async def _to_browser(app: ClientConnection, browser: WebSocket) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):  # The browser has left first.
        with suppress(ConnectionClosed):
            async for data in app:
                await (browser.send_text(data) if isinstance(data, str) else browser.send_bytes(data))
        await browser.close(_sendable(app.close_code), app.close_reason)


def _sendable(code: int | None) -> int:
    """Replaces a close code that only describes a lost connection, and may not be sent."""
    return code if code and (code in EXTERNAL_CLOSE_CODES or 3000 <= code < 5000) else CloseCode.GOING_AWAY


def _target(scope: Scope) -> bytes:
    return scope["raw_path"] + (b"?" + scope["query_string"] if scope["query_string"] else b"")
