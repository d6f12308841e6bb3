"""Defines the MCP tool that starts and stops a job's app preview."""

from typing import Any

from ccbridge.core.actors import Actor
from ccbridge.core.api.schemas import Id
from ccbridge.web.mcp import compact
from ccbridge.web.mcp.registry import Arguments, Effect, tool
from jobs.api.app_previews import AppPreviewOut
from jobs.app_previews import service


class PreviewJob(Arguments):
    job_id: Id
    stop: bool = False


@tool("write", Effect.RUNS)
def preview_job(given: PreviewJob, by: Actor) -> Any:
    """Runs the job's app. Give the owner the url; it works once, so do not fetch it."""
    action = service.stop_preview if given.stop else service.start_preview
    return compact.dump(AppPreviewOut.model_validate(action(job_id=given.job_id, by=by)))
