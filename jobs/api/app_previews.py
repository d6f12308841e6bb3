"""Defines the REST routes that start and stop a job's app preview."""

from typing import Any

from ninja import Router

from ccbridge.core.api.routes import Request, needs
from ccbridge.core.api.schemas import Input, Output
from jobs.app_previews import service

router = Router(tags=["jobs"])

_NO_BODY = Input()


class AppPreviewOut(Output):
    """Describes the server that the repo's `preview` command runs in a job's workspace."""

    job: int
    status: str
    """Is `running`, `stopped`, or `starting` if the command is slow; the link then waits for it."""
    url: str | None
    """Is a link that lets one browser in, within 15 minutes. Fetching it uses it up."""


@router.post("/jobs/{id}/preview", **needs("write", AppPreviewOut))
def start_preview(request: Request, id: int, body: Input = _NO_BODY) -> Any:
    """Serves the job's workspace with the repo's `preview` command.

    Repeating it starts nothing more and returns a new link, with or without a `request_id`.
    """
    return service.start_preview(job_id=id, by=request.auth)


@router.delete("/jobs/{id}/preview", **needs("write", AppPreviewOut))
def stop_preview(request: Request, id: int) -> Any:
    """Stops the job's preview, if it has one."""
    return service.stop_preview(job_id=id, by=request.auth)
