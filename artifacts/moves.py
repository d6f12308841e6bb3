"""Finds an artifact's source after the data folder or the checkout has moved."""

import os
from pathlib import Path

from artifacts.roots import Roots
from repos.workspaces import Workspace


def current_source(workspace: Workspace, source: Path, listed: str) -> Path:
    """Returns `source`, or its place in today's workspace if the job's folders have left it behind."""
    is_left_behind = Roots(workspace).problem_at(source)
    return (moved_source(workspace, source, listed) if is_left_behind else None) or source


def moved_source(workspace: Workspace, source: Path, listed: str) -> Path | None:
    """Returns the place in today's workspace of a file that was in the workspace when it was listed."""
    root, relative = Path(os.path.realpath(workspace.path)), Path(os.path.normpath(listed)).parts
    if source.parts[-len(relative) :] == relative and relative[0] not in ("/", "~"):
        return root.joinpath(*relative)
    # An absolute path still shows the name of the job's folder, or of the checkout.
    is_ours = workspace.path.parent == workspace.context.folder
    mark = (root.parent.name, root.name) if is_ours else (root.name,)
    earlier = next((folder for folder in source.parents if folder.parts[-len(mark) :] == mark), None)
    return root / source.relative_to(earlier) if earlier else None
