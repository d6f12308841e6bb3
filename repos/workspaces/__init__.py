"""Where jobs work: one interface, and an implementation for each mode."""

from repos.site import Site
from repos.workspaces.base import Commit, FileChange, Prepared, ResetHint, Workspace
from repos.workspaces.direct import DirectWorkspace
from repos.workspaces.sandboxed_staged import SandboxedStagedWorkspace
from repos.workspaces.staged import StagedWorkspace
from repos.workspaces.worktree import WorktreeWorkspace

__all__ = ["Commit", "FileChange", "Prepared", "ResetHint", "Workspace", "open_workspace", "workspace_class"]

_CLASSES: dict[tuple[str, bool], type[Workspace]] = {
    ("worktree", False): WorktreeWorkspace,
    ("direct", False): DirectWorkspace,
    ("staged", False): StagedWorkspace,
    ("staged", True): SandboxedStagedWorkspace,
}


def workspace_class(mode: str, *, sandboxed: bool = False) -> type[Workspace]:
    return _CLASSES[mode, sandboxed]


def open_workspace(site: Site) -> Workspace:
    return workspace_class(site.mode, sandboxed=site.sandboxed)(site)
