"""Sends the files that views hand over.

Django's FileResponse ignores Range and, under ASGI, reads the whole file into memory. So a view checks
who is asking, opens the file and answers with an empty response; this wrapper sends the file in its place.
"""

import os
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, BinaryIO

from starlette.responses import FileResponse, Response, StreamingResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from artifacts.safe_open import path_of
from ccbridge.core.machines.files import CHUNK_BYTES

if TYPE_CHECKING:
    import requests

SCOPE_KEY = "ccbridge.files"
# They describe the empty response, not the file.
_DROPPED = {b"content-length", b"content-encoding", b"transfer-encoding"}


@dataclass(frozen=True)
class PendingFile:
    file: BinaryIO
    headers: dict[str, str]
    """These headers override any that a middleware has set."""

    def response(self) -> FileResponse:
        response = FileResponse(
            path_of(self.file), headers=self.headers, stat_result=os.fstat(self.file.fileno())
        )
        response.chunk_size = 512 * 1024
        return response


@dataclass(frozen=True)
class RelayedFile:
    """Stands for a file that another machine is sending, whose status and headers are passed on."""

    file: "requests.Response"
    headers: dict[str, str]

    def response(self) -> StreamingResponse:
        chunks = iter(partial(self.file.raw.read, CHUNK_BYTES), b"")
        return StreamingResponse(chunks, self.file.status_code, self.headers)


def serve_files(app: ASGIApp) -> ASGIApp:
    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await _FileSender(send).run(app, scope, receive)
        else:
            await app(scope, receive, send)

    return wrapped


class _FileSender:
    def __init__(self, send: Send) -> None:
        self._send = send
        self._pending_files: list[PendingFile | RelayedFile] = []
        self._held_start: Message | None = None

    async def run(self, app: ASGIApp, scope: Scope, receive: Receive) -> None:
        try:
            await app({**scope, SCOPE_KEY: self._pending_files}, receive, self._send_or_hold)
            if self._held_start:
                # Without extensions: a server that sends by path would open ours after it is closed.
                await self._file_response(self._held_start)({**scope, "extensions": {}}, receive, self._send)
        finally:
            for pending in self._pending_files:
                pending.file.close()

    async def _send_or_hold(self, message: Message) -> None:
        # Another status means that a middleware has replaced the view's answer.
        if self._pending_files and message["type"] == "http.response.start" and message["status"] == 200:
            self._held_start = message
        if not self._held_start:
            await self._send(message)

    def _file_response(self, start: Message) -> Response:
        response = self._pending_files[-1].response()
        skipped = _DROPPED.union(name for name, _ in response.raw_headers)
        from_django = [(name.lower(), value) for name, value in start["headers"]]
        response.raw_headers.extend(header for header in from_django if header[0] not in skipped)
        return response
