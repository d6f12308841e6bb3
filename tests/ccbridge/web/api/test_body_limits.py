"""The gate judges a body while it arrives, and never a request that has its answer."""

import anyio
from starlette.requests import Request
from starlette.responses import PlainTextResponse

from ccbridge.web.asgi.bodies import limit_bodies


def test_the_disconnect_after_an_answer_brings_no_second_answer(settings):
    arriving = [{"type": "http.request", "body": b"hello"}, {"type": "http.disconnect"}]
    sent = []

    async def receive():
        return arriving.pop(0)

    async def send(message):
        sent.append(message)

    async def echo(scope, receive, send):
        await PlainTextResponse(await Request(scope, receive).body())(scope, receive, send)
        settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 1
        await receive()  # As Django does, to learn that the client has gone.

    anyio.run(limit_bodies(echo), {"type": "http", "path": "/api/v1/jobs", "headers": []}, receive, send)
    assert [message["status"] for message in sent if "status" in message] == [200]
