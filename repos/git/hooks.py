"""This module finds the owner's git hooks, so that they run for a job's commits too."""

import os
from pathlib import Path

from repos.git.command import Git


def folder_in_checkout(checkout: Path, hooks_path: str) -> Path | None:
    """Returns the folder that `core.hooksPath` names relative to the checkout, if it is among its files."""
    folder = Path(os.path.normpath(checkout / os.path.expanduser(hooks_path)))  # noqa: PTH111 (never raises)
    if not hooks_path or checkout not in folder.parents or ".git" in folder.relative_to(checkout).parts:
        return None
    return folder.relative_to(checkout)


def untracked_hooks(main: Git, hooks_path: str) -> list[str]:
    """Returns the files in the hooks' folder that a new worktree lacks, such as husky's `.husky/_`."""
    if not (folder := folder_in_checkout(main.path, hooks_path)):
        return []
    return main.run("ls-files", "-z", "--others", "--", str(folder)).fields
