"""Starts, finds and stops the app previews of this web server."""

import threading
from dataclasses import dataclass

from django.utils.translation import gettext as _

from ccbridge.core.actors import Actor
from ccbridge.core.errors import Refusal
from jobs import lifecycle
from jobs.app_previews.process import ENDING_STATUSES, AppPreview, State
from jobs.models import Job
from jobs.routing import on_jobs_machine
from repos.launcher import Launcher
from repos.sandbox import SandboxLauncher
from repos.workspaces import Workspace
from repos.workspaces.state import WorktreeState

WAIT_SECONDS = 25

_previews: dict[int, AppPreview] = {}
"""Holds each job's latest preview. One that has failed stays for its output."""
_changing = threading.Lock()


@dataclass(frozen=True)
class PreviewStatus:
    job: int
    status: str
    url: str | None = None


@on_jobs_machine
def start_preview(*, job_id: int, by: Actor) -> PreviewStatus:
    """Starts the job's preview unless it is running, and returns a new link to it."""
    by.require("write")
    job = lifecycle.get_job(job_id)
    workspace = job.workspace()
    if obstacle := obstacle_to_preview(job, workspace):
        raise obstacle
    with _changing:
        preview = _previews.get(job_id)
        if not (preview and preview.is_live):
            preview = _previews[job_id] = AppPreview(job, _launcher(workspace))
            preview.start()
    preview.note_use()
    preview.wait_until_started(WAIT_SECONDS)
    if preview.state == State.FAILED:
        raise Refusal("preview_failed", preview.failure)
    if preview.state == State.STOPPED:
        raise Refusal("preview_failed", _("The preview was stopped while it was starting."))
    return PreviewStatus(job_id, preview.state.value, preview.admission.make_link())


@on_jobs_machine
def stop_preview(*, job_id: int, by: Actor) -> PreviewStatus:
    by.require("write")
    lifecycle.get_job(job_id)
    with _changing:
        if preview := _previews.pop(job_id, None):
            preview.stop()
    return PreviewStatus(job_id, State.STOPPED.value)


def obstacle_to_preview(job: Job, workspace: Workspace) -> Refusal | None:
    if not workspace.context.settings.preview:
        return Refusal("no_preview", _("The repo has no preview command; set one in its settings."))
    if job.status in ENDING_STATUSES:
        return Refusal("job_ended", _("A merged or cancelled job has no preview; a reply resumes the job."))
    has_begun = job.workspace_state or job.runs.exists()
    if not has_begun or WorktreeState.load(job.workspace_state).provisioning or not workspace.path.is_dir():
        return Refusal("no_workspace", _("The job's folder is not there; try again once the job is running."))
    return None


def preview_of(job_id: int) -> AppPreview | None:
    return _previews.get(job_id)


def all_previews() -> list[AppPreview]:
    return list(_previews.values())


def _launcher(workspace: Workspace) -> Launcher:
    launcher = workspace.launcher()
    if isinstance(launcher, SandboxLauncher):
        launcher.require_sandbox()
    return launcher
