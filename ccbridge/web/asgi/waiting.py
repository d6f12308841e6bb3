"""Waits for a job to come to rest, without holding a thread or a database connection."""

import asyncio
import re
from contextlib import suppress

from django.db import DatabaseError
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from ccbridge.web.asgi.callers import token_actor
from ccbridge.web.asgi.threads import in_thread
from jobs.services.reading import still_active

MAX_WAIT_SECONDS = 40
# Leaves time to read the job, so that the whole call stays within the limit.
_LONGEST_SLEEP = MAX_WAIT_SECONDS - 1
_POLL_SECONDS = 0.05
_JOB_ROUTE = re.compile(r"/api/v1/jobs/([0-9]{1,15})")


class JobPoller:
    """Polls the jobs of all waiting requests with one query per interval."""

    def __init__(self) -> None:
        self._waiters: dict[asyncio.Event, int] = {}
        self._polling: asyncio.Task[None] | None = None

    async def until_at_rest(self, job_id: int, seconds: float) -> None:
        if not seconds > 0:
            return
        rested = asyncio.Event()
        self._waiters[rested] = job_id
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(rested.wait(), min(seconds, _LONGEST_SLEEP))
        finally:
            del self._waiters[rested]

    async def _poll(self) -> None:
        while waiters := dict(self._waiters):
            with suppress(DatabaseError):  # The next tick tries again; a lasting fault shows in the read.
                active = await in_thread(still_active, list(set(waiters.values())))
                for rested, job_id in waiters.items():
                    if job_id not in active:
                        rested.set()
            await asyncio.sleep(_POLL_SECONDS)


job_poller = JobPoller()


def long_poll(app: ASGIApp) -> ASGIApp:
    """Does the `wait` of `GET /jobs/{id}` before calling `app`, which reports any error in the request."""

    async def waiting(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] == "GET" and (route := _JOB_ROUTE.fullmatch(scope["path"])):
            request = HTTPConnection(scope)
            seconds = _seconds(request)
            if seconds and (actor := await token_actor(request)) and "read" in actor.scopes:
                await job_poller.until_at_rest(int(route[1]), seconds)
        await app(scope, receive, send)

    return waiting


def _seconds(request: HTTPConnection) -> float:
    try:
        return float(request.query_params.get("wait", 0))
    except ValueError:
        return 0
