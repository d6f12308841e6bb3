"""Defines the MCP tools that list what a job changed outside git, and restore it."""

from typing import Any

from ccbridge.core.actors import Actor
from ccbridge.core.api.schemas import Id, Input, PageSize
from ccbridge.web.mcp import compact
from ccbridge.web.mcp.reading_tools import Paged, reads
from ccbridge.web.mcp.registry import Effect, once, tool
from ccbridge.web.mcp.writing_tools import OnJob
from jobs.api.files import JobFileOut, RestoreFileIn
from jobs.services import files


def _item(file: files.JobFile) -> dict[str, Any]:
    left_out = {"original", "versions"} if len(file.versions) == 1 else set()
    return compact.dump(JobFileOut.model_validate(file), exclude=left_out)


class ListJobFiles(Paged):
    job_id: Id
    limit: PageSize = 100
    all: bool = False
    """Adds changes that may be the owner's."""


@reads
def list_job_files(given: ListJobFiles, by: Actor) -> Any:
    """Lists what a job created, modified or deleted outside git."""
    page = files.list_files(**given.model_dump(), by=by)
    return compact.page(map(_item, page.items), page.count, given.offset)


class RestoreFile(RestoreFileIn, OnJob):
    pass


@tool("merge", Effect.ENDS)
def restore_job_file(given: RestoreFile, by: Actor) -> Any:
    """Puts a file back as it was before the job. What it replaces is kept; a second call swaps back."""

    def action(by: Actor) -> Any:
        return _item(files.restore_file(**given.arguments(), by=by))

    return once(given, by, action, route="restore_job_file")


class RestoreArtifact(Input):
    artifact_id: Id


@tool("merge", Effect.ENDS)
def restore_artifact(given: RestoreArtifact, by: Actor) -> Any:
    """Puts that take back at its path. What it replaces is kept in list_job_files."""

    def action(by: Actor) -> Any:
        return {"restored": files.restore_artifact(**given.arguments(), by=by).path}

    return once(given, by, action, route="restore_artifact")
