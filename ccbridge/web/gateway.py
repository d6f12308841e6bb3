"""Sends each request to Django or to the MCP server."""

from typing import Any

from starlette.types import Receive, Scope, Send

from artifacts.asgi import serve_files
from ccbridge.web.bodies import limit_bodies
from ccbridge.web.waiting import wait_first


class Gateway:
    def __init__(self, django: Any) -> None:
        self._django = limit_bodies(wait_first(serve_files(django)))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await self._django(scope, receive, send)
