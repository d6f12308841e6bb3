"""Defines the REST routes of a job's pull request."""

from typing import Annotated, Any

from ninja import Router
from pydantic import Field

from ccbridge.core.api.routes import Request, needs, once
from ccbridge.core.api.schemas import Input
from jobs.api.schemas import JobOut
from jobs.merging.pull_requests import opening
from jobs.services import pull_request_feedback

router = Router(tags=["jobs"])


class PullRequestIn(Input):
    expect_head: str | None = None
    """The `head` that was reviewed. Refused with `head_changed` if the job has moved on."""


class FeedbackIn(Input):
    keys: Annotated[list[str], Field(max_length=1000)] | None = None
    """Keys from `pull_request.feedback`. The default is all."""


_ANY_HEAD, _ALL = PullRequestIn(), FeedbackIn()


@router.post("/jobs/{id}/pull-request", **needs("merge", JobOut))
def open_pull_request(request: Request, id: int, body: PullRequestIn = _ANY_HEAD) -> Any:
    """Pushes the job's branch, never by force, and opens its pull request or updates the open one."""
    service = opening.open_pull_request
    return once(request, body, lambda by: JobOut.after(service(job_id=id, **body.arguments(), by=by)))


@router.post("/jobs/{id}/pull-request/feedback", **needs("write", JobOut))
def send_pull_request_feedback(request: Request, id: int, body: FeedbackIn = _ALL) -> Any:
    """Hands failed checks and review comments to the job's session, quoted as other people's text."""
    service = pull_request_feedback.send_feedback
    return once(request, body, lambda by: JobOut.after(service(job_id=id, **body.arguments(), by=by)))
