"""This package gives each job the place where it works. There is one class for each mode."""

from repos.context import WorkspaceContext
from repos.workspaces.base import Commit, FileChange, Prepared, ResetHint, Workspace
from repos.workspaces.direct import DirectWorkspace
from repos.workspaces.staged import StagedWorkspace
from repos.workspaces.worktree import WorktreeWorkspace

__all__ = ["Commit", "FileChange", "Prepared", "ResetHint", "Workspace", "open_workspace", "workspace_class"]

_CLASSES: dict[str, type[Workspace]] = {
    "worktree": WorktreeWorkspace,
    "direct": DirectWorkspace,
    "staged": StagedWorkspace,
}


def workspace_class(mode: str) -> type[Workspace]:
    """Returns the mode's class, which is the same with and without the sandbox."""
    return _CLASSES[mode]


def open_workspace(context: WorkspaceContext) -> Workspace:
    return workspace_class(context.mode)(context)
