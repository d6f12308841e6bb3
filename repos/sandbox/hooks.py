"""This module lends the owner's git hooks to a sandboxed job, which cannot see the folder that holds them."""

import os
from pathlib import Path

from ccbridge.core.atomic_files import write_atomically
from repos.git.hooks import folder_in_checkout


def lend_hooks(checkout: Path, hooks_path: str, default: Path, workspace: Path, copies: Path) -> str:
    """Returns the job's `core.hooksPath`, or "" if there are no hooks. Fills `copies` where it must."""
    if inside := folder_in_checkout(checkout, hooks_path):
        return str(inside)
    source = checkout / os.path.expanduser(hooks_path) if hooks_path else default  # noqa: PTH111
    if inside := folder_in_checkout(checkout, os.path.realpath(source)):
        return str(inside)
    hooks = {name: source / name for name in _files_in(source) if not name.endswith(".sample")}
    for name in set(_files_in(copies)) - hooks.keys():
        (copies / name).unlink(missing_ok=True)
    for name, hook in hooks.items():
        _lend(hook, copies / name, checkout, workspace)
    return str(copies) if hooks else ""


def _lend(hook: Path, copy: Path, checkout: Path, workspace: Path) -> None:
    """Copies a hook. A link into the checkout is not followed, since a job may change where it leads."""
    target = os.path.normpath(hook.parent.resolve() / hook.readlink()) if hook.is_symlink() else ""
    if inside := folder_in_checkout(checkout, target):
        copy.parent.mkdir(parents=True, exist_ok=True)
        draft = copy.with_name(f"{copy.name}.{os.getpid()}")
        draft.symlink_to(workspace / inside)
        draft.replace(copy)
    elif hook.is_file():
        write_atomically(copy, os.fsdecode(hook.read_bytes()), hook.stat().st_mode & 0o700)


def _files_in(folder: Path) -> list[str]:
    walk = os.walk(folder)
    return [os.path.relpath(Path(parent, name), folder) for parent, _folders, names in walk for name in names]
