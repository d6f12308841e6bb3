"""Answers 503 when a layer before Django finds the database down."""

from django.db import Error as DatabaseFault
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ccbridge.core import reconnecting
from ccbridge.core.api.schemas import Error


async def explaining_outage(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    has_begun = False

    async def watched(message: Message) -> None:
        nonlocal has_begun
        has_begun = True
        await send(message)

    try:
        await app(scope, receive, watched)
    except DatabaseFault as error:
        if has_begun or not (refusal := reconnecting.outage(error)):
            raise
        await JSONResponse(Error.body(refusal), refusal.status)(scope, receive, send)
