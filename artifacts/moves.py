"""Finds an artifact's source after the data folder or the checkout has moved."""

import os
from pathlib import Path

from repos.workspaces import Workspace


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
