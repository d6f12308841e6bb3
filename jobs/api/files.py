"""Defines the REST routes that list what a job changed outside git, and restore it."""

from typing import Any

from ninja import Query, Router
from pydantic import Field

from artifacts.api import ArtifactOut
from ccbridge.core.api.routes import Request, needs, once
from ccbridge.core.api.schemas import MAX_PAGE, Id, Input, Output, Page, PageSize, Paging
from jobs.services import files

router = Router(tags=["jobs"])

_NO_BODY = Input()


class FileVersionOut(Output):
    """Describes a file as it was before something replaced it."""

    id: int
    source: str
    """Is `run` (before that Run), `staged` (as git's index had it) or `restore` (as a restore found it)."""
    run: int | None
    size: int | None
    """Is null if there was no file, so that restoring this version removes it."""
    restorable: bool


class JobFileOut(Output):
    """Describes a file that changed outside git."""

    path: str
    """Is relative to the workspace, or else absolute."""
    change: str
    """Is `created`, `modified` or `deleted`."""
    restorable: bool
    """Is false if the file was unprotected."""
    original: int
    """Names the version from before the job changed the file."""
    versions: list[FileVersionOut]


class FileFilter(Paging):
    limit: PageSize = Field(MAX_PAGE, description=f"Items in the page; at most {MAX_PAGE} count.")
    all: bool = Field(False, description="Also files that changed during a Run, but not surely by the job.")


class RestoreFileIn(Input):
    path: str = Field(min_length=1, max_length=20_000)
    """Gives the path as the job's list of files does."""
    version: Id | None = None
    """Names one of the file's `versions`. The default is the file before the job changed it."""


@router.get("/jobs/{id}/files", **needs("read", Page[JobFileOut]))
def list_job_files(request: Request, id: int, query: Query[FileFilter]) -> Any:
    """Lists what the job's ended Runs changed outside git, and what restores have replaced."""
    return files.list_files(job_id=id, **query.model_dump(), by=request.auth)


@router.post("/jobs/{id}/files/restore", **needs("merge", JobFileOut))
def restore_job_file(request: Request, id: int, body: RestoreFileIn) -> Any:
    """Puts a file back as it was before the job changed it, and keeps what it replaces.

    Restoring it again brings that back, so give a `request_id` or a `version` if the request may be repeated.
    """
    arguments = {"job_id": id, **body.arguments()}
    return once(request, body, lambda by: JobFileOut.model_validate(files.restore_file(**arguments, by=by)))


@router.post("/artifacts/{id}/restore", tags=["artifacts"], **needs("merge", ArtifactOut))
def restore_artifact(request: Request, id: int, body: Input = _NO_BODY) -> Any:
    """Puts this take back at its path. What it replaces is kept among the job's files."""
    return once(request, body, lambda by: ArtifactOut.of(files.restore_artifact(artifact_id=id, by=by)))
