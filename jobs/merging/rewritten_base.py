"""Rebases a job whose merge is blocked because the owner has rewritten its base."""

from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from jobs.models import Job
from repos.workspaces import Workspace
from repos.workspaces.worktree import WorktreeWorkspace


def rebase_if_blocked(job: Job, workspace: Workspace) -> str:
    """Returns a line for the log. The stored blocker decides, so that an ordinary reply runs no git."""
    is_blocked = job.merge_blocker and job.merge_blocker["code"] == "base_rewritten"
    if not (is_blocked and isinstance(workspace, WorktreeWorkspace)):
        return ""
    try:
        ref = workspace.rebase(job.remember)
    except Refusal as refusal:  # Uncommitted files may be in the way, which this Run can mend.
        return refusal.detail
    news = _("The job's work was moved onto %(base)s as it is now. Its earlier commits are kept as %(ref)s.")
    return news % {"base": job.base_branch, "ref": ref} if ref else ""
