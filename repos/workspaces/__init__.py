"""Where jobs work: one interface, and an implementation for each mode."""

from repos.site import Site
from repos.workspaces.base import Commit, FileChange, Prepared, Workspace

__all__ = ["Commit", "FileChange", "Prepared", "Workspace", "open_workspace", "workspace_class"]

_CLASSES: dict[tuple[str, bool], type[Workspace]] = {}


def workspace_class(mode: str, *, sandboxed: bool = False) -> type[Workspace]:
    return _CLASSES[mode, sandboxed]


def open_workspace(site: Site) -> Workspace:
    return workspace_class(site.mode, sandboxed=site.sandboxed)(site)
