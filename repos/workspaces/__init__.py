"""Where jobs work: one interface, and an implementation for each mode."""

from repos.context import WorkspaceContext
from repos.sandbox.backends import native_backend
from repos.workspaces.base import Commit, FileChange, Prepared, ResetHint, Workspace
from repos.workspaces.direct import DirectWorkspace
from repos.workspaces.sandboxed_direct import MountedDirectWorkspace, SandboxedDirectWorkspace
from repos.workspaces.sandboxed_staged import SandboxedStagedWorkspace
from repos.workspaces.sandboxed_worktree import SandboxedWorktreeWorkspace
from repos.workspaces.staged import StagedWorkspace
from repos.workspaces.worktree import WorktreeWorkspace

__all__ = ["Commit", "FileChange", "Prepared", "ResetHint", "Workspace", "open_workspace", "workspace_class"]

_CLASSES: dict[tuple[str, bool], type[Workspace]] = {
    ("worktree", False): WorktreeWorkspace,
    ("direct", False): DirectWorkspace,
    ("staged", False): StagedWorkspace,
    ("worktree", True): SandboxedWorktreeWorkspace,
    ("direct", True): SandboxedDirectWorkspace,
    ("staged", True): SandboxedStagedWorkspace,
}


def workspace_class(mode: str, *, sandboxed: bool = False) -> type[Workspace]:
    chosen = _CLASSES[mode, sandboxed]
    return (
        MountedDirectWorkspace
        if chosen is SandboxedDirectWorkspace and native_backend().can_mount
        else chosen
    )


def open_workspace(context: WorkspaceContext) -> Workspace:
    return workspace_class(context.mode, sandboxed=context.sandboxed)(context)
