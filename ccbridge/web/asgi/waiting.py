"""Waits for jobs to come to rest. All waiting requests share one thread and one database connection."""

import asyncio
import re
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from django.db import DatabaseError, Error, connections
from pydantic import ValidationError
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from ccbridge.core.errors import Refusal
from ccbridge.core.text import storable
from ccbridge.web.asgi.callers import token_actor
from ccbridge.web.asgi.threads import in_thread
from jobs.api.jobs import JobFilter
from jobs.api.schemas import MAX_WATCHED
from jobs.services.reading import matching_ids, still_active

MAX_WAIT_SECONDS = 40
# Leaves time to read the job, so that the whole call stays within the limit.
_LONGEST_SLEEP = MAX_WAIT_SECONDS - 1
_POLL_SECONDS = 0.05
_JOB_ROUTE = re.compile(r"/api/v1/jobs(?:/([0-9]{1,15}))?")


class JobPoller:
    """Polls the jobs of all waiting requests with one query per interval."""

    def __init__(self) -> None:
        self._waiters: dict[asyncio.Event, frozenset[int]] = {}
        self._polling: asyncio.Task[None] | None = None

    async def until_at_rest(self, job_ids: Collection[int], seconds: float) -> None:
        """Returns once any one of the jobs is at rest."""
        if not (job_ids and seconds > 0):
            return
        rested = asyncio.Event()
        self._waiters[rested] = frozenset(job_ids)
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(rested.wait(), min(seconds, _LONGEST_SLEEP))
        finally:
            del self._waiters[rested]

    async def _poll(self) -> None:
        # One thread keeps its connection, which costs more to open than the query does to run.
        thread, loop = ThreadPoolExecutor(1), asyncio.get_running_loop()
        try:
            while waiters := dict(self._waiters):
                watched = frozenset().union(*waiters.values())
                at_rest = await loop.run_in_executor(thread, _at_rest, watched)
                for rested, job_ids in waiters.items():
                    if job_ids & at_rest:
                        rested.set()
                await asyncio.sleep(_POLL_SECONDS)
        finally:
            thread.submit(connections.close_all)
            thread.shutdown(wait=False)


def _at_rest(job_ids: frozenset[int]) -> frozenset[int]:
    try:
        return job_ids - still_active(list(job_ids))
    except Error:  # The next tick tries again; a lasting fault shows in the read.
        connections.close_all()
        return frozenset()


job_poller = JobPoller()


def long_poll(app: ASGIApp) -> ASGIApp:
    """Does the `wait` of `GET /jobs` and `GET /jobs/{id}` before calling `app`, which reports any error."""

    async def waiting(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] == "GET" and (route := _JOB_ROUTE.fullmatch(scope["path"])):
            request = HTTPConnection(scope)
            seconds = _seconds(request)
            if seconds and (actor := await token_actor(request)) and "read" in actor.scopes:
                job_ids = [int(route[1])] if route[1] else await in_thread(_listed_ids, request)
                await job_poller.until_at_rest(job_ids, seconds)
        await app(scope, receive, send)

    return waiting


def _listed_ids(request: HTTPConnection) -> list[int]:
    """Returns the jobs that a list waits for: those in `ids`, or else the newest that it has now."""
    given = {name: storable(value) for name, value in request.query_params.items() if value}
    try:
        wanted = JobFilter.model_validate(given).conditions()
        if wanted["ids"]:  # With `status=done` they are not listed yet, and are waited for all the same.
            wanted.pop("status", None)
        return list(matching_ids(**wanted)[:MAX_WATCHED])
    except (ValidationError, Refusal, DatabaseError):
        return []


def _seconds(request: HTTPConnection) -> float:
    try:
        return float(request.query_params.get("wait", 0))
    except ValueError:
        return 0
