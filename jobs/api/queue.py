"""Defines the REST routes that read, pause and resume the queue."""

from collections.abc import Callable
from typing import Any

from ninja import Router

from ccbridge.core.actors import Actor
from ccbridge.core.api.routes import Request, needs, once
from ccbridge.core.api.schemas import Input
from jobs.api.schemas import StatusOut
from jobs.queue import holds
from jobs.services import reading

router = Router(tags=["queue"])

_NO_BODY = Input()


def _act(request: Request, service: Callable[..., object], body: Input) -> Any:
    def action(by: Actor) -> StatusOut:
        service(by=by)
        return StatusOut.model_validate(reading.queue_status())

    return once(request, body, action)


@router.get("/status", **needs("read", StatusOut))
def get_status(request: Request) -> Any:
    """Says how many jobs run and wait, and what holds the queue."""
    return reading.read_status(by=request.auth)


@router.post("/queue/pause", **needs("write", StatusOut))
def pause_queue(request: Request, body: Input = _NO_BODY) -> Any:
    """Stops jobs from starting until the queue is resumed. Running jobs go on."""
    return _act(request, holds.pause_queue, body)


@router.post("/queue/resume", **needs("write", StatusOut))
def resume_queue(request: Request, body: Input = _NO_BODY) -> Any:
    """Lets jobs start again."""
    return _act(request, holds.resume_queue, body)
