"""Defines the REST routes that submit jobs, read them and act on them."""

from collections.abc import Callable
from typing import Any

from ninja import Query, Router, Status
from pydantic import Field

from ccbridge.core.actors import Actor
from ccbridge.core.api.routes import Request, needs, once
from ccbridge.core.api.schemas import MAX_PAGE, Input, Page, PageSize, Paging, Position
from jobs import merging
from jobs.api import schemas
from jobs.api.schemas import DiffOut, EventOut, JobItem, JobOut
from jobs.models import Job
from jobs.services import control, reading, replies, submit, terminal_sessions

router = Router(tags=["jobs"])

_NO_BODY, _NO_TEXT, _ANY_HEAD = Input(), schemas.CloseIn(), schemas.MergeIn()
_ANY_STATUS = schemas.CancelIn()
_COMMITS_ONLY = schemas.RevertIn()
_ID_LIST = rf"^ *[0-9]{{1,15}}( *, *[0-9]{{1,15}}){{0,{schemas.MAX_WATCHED - 1}}}[ ,]*$"


class JobFilter(Paging):
    status: schemas.JobStatus | None = None
    repo: str | None = Field(None, description="A repo's name.")
    q: schemas.Search | None = Field(None, description="Words, each in a job's texts, or its repo or number.")
    label: str | None = Field(None, description="`name=value`, or a name alone.")
    ids: str | None = Field(
        None, pattern=_ID_LIST, description=f"Up to {schemas.MAX_WATCHED} job ids, with commas between."
    )
    # The wait happens in `ccbridge.web.asgi.waiting`, since here it would hold a thread.
    wait: float = Field(
        0, ge=0, description="Seconds to wait for one of the jobs to be at rest; at most 40 count."
    )

    def conditions(self) -> dict[str, Any]:
        given = self.model_dump(exclude={"ids", "wait", *Paging.model_fields}, exclude_none=True)
        return {**given, "ids": [int(word) for word in (self.ids or "").replace(",", " ").split()]}


class EventFilter(Paging):
    after: Position = Field(0, description="Only events with a higher `seq`.")
    tail: PageSize | None = Field(None, description="Only the last so many.")
    limit: PageSize | None = Field(  # type: ignore[assignment]
        None, description=f"By default `tail`, or else 200; more than {MAX_PAGE} counts as {MAX_PAGE}."
    )


class DiffFilter(Paging):
    path: str = Field("", description="Only this file, or the files in this folder.")


def _act(request: Request, service: Callable[..., Job], body: Input, **target: int) -> Any:
    return once(request, body, lambda by: JobOut.after(service(**target, **body.arguments(), by=by)))


@router.post("/jobs", **needs("write", JobOut, 201))
def submit_job(request: Request, body: schemas.JobIn) -> Status:
    """Queues a brief for Claude Code and returns at once. Follow it with `GET /jobs/{id}?wait=40`."""
    return Status(201, _act(request, submit.submit_job, body))


@router.get("/repos/{name}/sessions", **needs("read", Page[schemas.TerminalSessionOut]))
def list_terminal_sessions(request: Request, name: str) -> Any:
    """Lists the owner's ten latest Claude Code sessions in the repo, which a job may carry on."""
    sessions = terminal_sessions.list_terminal_sessions(repo=name, by=request.auth)
    return {"items": sessions, "count": len(sessions)}


@router.get("/jobs", **needs("read", Page[JobItem]))
def list_jobs(request: Request, query: Query[JobFilter]) -> Any:
    """Lists jobs, newest first. Items leave out the report and all that needs git."""
    page = reading.list_jobs(**query.conditions(), limit=query.limit, offset=query.offset, by=request.auth)
    return {"items": [JobItem.listed(job) for job in page.items], "count": page.count}


@router.get("/jobs/{id}", **needs("read", JobOut))
def get_job(
    request: Request,
    id: int,
    # The wait happens in `ccbridge.web.asgi.waiting`, since here it would hold a thread.
    wait: float = Query(
        0, ge=0, description="Seconds to wait for the job to come to rest; at most 40 count."
    ),
) -> JobOut:
    """Returns the job with its report, decisions, artifacts and commits.

    Repeat with `wait` until it is at rest.
    """
    return JobOut.of(reading.read_job(job_id=id, by=request.auth))


@router.get("/jobs/{id}/events", **needs("read", Page[EventOut]))
def list_events(request: Request, id: int, query: Query[EventFilter]) -> Any:
    """Returns the job's log, oldest first. `count` is the number of all its events, and so the last `seq`."""
    wanted = {**query.model_dump(), "limit": query.limit or query.tail or 200}
    return reading.list_events(job_id=id, **wanted, by=request.auth)


@router.get("/jobs/{id}/events/{seq}", **needs("read", EventOut))
def get_event(request: Request, id: int, seq: int) -> Any:
    """Returns one event, uncut."""
    return reading.read_event(job_id=id, seq=seq, by=request.auth)


@router.get("/jobs/{id}/diff", **needs("read", Page[DiffOut]))
def get_diff(request: Request, id: int, query: Query[DiffFilter]) -> Any:
    """Returns what the job's commits changed, file by file, also after a merge."""
    page = reading.read_diff(job_id=id, **query.model_dump(), by=request.auth)
    return {"items": [DiffOut.of(diff) for diff in page.items], "count": page.count}


@router.post("/jobs/{id}/reply", **needs("write", JobOut))
def reply_to_job(request: Request, id: int, body: schemas.ReplyIn) -> Any:
    """Continues the same Claude Code session, or steers a running job.

    A reply answers all open questions unless `keep_open` is set. It never grants a permission: it declines
    it. The job is `queued` or `running` on return.
    """
    return _act(request, replies.reply, body, job_id=id)


@router.post("/jobs/{id}/close", **needs("write", JobOut))
def close_job(request: Request, id: int, body: schemas.CloseIn = _NO_TEXT) -> Any:
    """Accepts the result as it is: sets `done` and closes the open questions, with no model call."""
    return _act(request, control.close_job, body, job_id=id)


@router.post("/jobs/{id}/run-anyway", **needs("write", JobOut))
def run_job_anyway(request: Request, id: int, body: Input = _NO_BODY) -> Any:
    """Starts a job that waits on `terminal`, although Claude Code is open in its checkout."""
    return _act(request, control.run_anyway, body, job_id=id)


@router.post("/jobs/{id}/cancel", **needs("write", JobOut))
def cancel_job(request: Request, id: int, body: schemas.CancelIn = _ANY_STATUS) -> Any:
    """Stops a job, or discards one at rest; not a merged one. Its files and commits are kept."""
    return _act(request, control.cancel_job, body, job_id=id)


@router.post("/jobs/{id}/merge", **needs("merge", JobOut, 200, 202))
def merge_job(request: Request, id: int, body: schemas.MergeIn = _ANY_HEAD) -> Any:
    """Merges a job at rest into its base branch, which closes its open questions.

    A refusal is a 409 with one of the codes of `merge_blockers`, or `head_changed`, and moves nothing.
    Merging a merged job again is a success that changes nothing. If the base has moved, the merge is queued
    until the repo's check has passed on it. A 200 always means merged; past `wait`, the answer is a 202.
    """

    def merge(by: Actor) -> JobOut:
        job = merging.merge_job(job_id=id, **body.arguments(), by=by)
        # Not as it is a moment later, when a merge that has just failed would be answered with a 200.
        return JobOut.after(job).model_copy(update={"merge_pending": job.merge_pending})

    answer = once(request, body, merge)
    return Status(202 if answer.get("merge_pending") else 200, answer)


@router.post("/jobs/{id}/revert", **needs("merge", JobOut))
def revert_job(request: Request, id: int, body: schemas.RevertIn = _COMMITS_ONLY) -> Any:
    """Undoes a merge, or a direct job's commits, with new commits. The job becomes `cancelled`."""
    return _act(request, merging.revert_job, body, job_id=id)
