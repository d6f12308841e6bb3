"""This module adds submodules and copied files to a new worktree, and tells them from the job's files."""

import glob
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from repos.git.checkout import fingerprint
from repos.git.command import Git
from repos.settings import absolute

_CACHES = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store"}


def add_submodules(git: Git, checkout: Path, seconds: float) -> None:
    """Checks out submodules, from the owner's copies if possible, which have unpushed commits too."""
    for name, folder in submodules(git).items():
        allow = ("-c", "protocol.file.allow=always")
        update = ("submodule", "--quiet", "update", "--checkout")
        local = ("-c", f"submodule.{name}.url={checkout / folder}", "-c", f"submodule.{name}.active=true")
        has_copy = os.path.lexists(checkout / folder / ".git")
        if not (has_copy and git.attempt(*allow, *local, *update, "--", folder, seconds=seconds).ok):
            git.run(*allow, *update, "--init", "--", folder, seconds=seconds)
        add_submodules(git.within(folder), checkout / folder, seconds)


def submodules(git: Git) -> dict[str, str]:
    """Returns each submodule's folder by name, without the stale entries of `.gitmodules`."""
    if not (git.path / ".gitmodules").is_file():
        return {}
    listed = git.config(r"^submodule\..*\.path$", "--file", ".gitmodules")
    entries = git.run("ls-files", "-z", "--stage").fields
    links = {entry.partition("\t")[2] for entry in entries if entry.startswith("160000")}
    return {key[len("submodule.") : -len(".path")]: path for key, path in listed.items() if path in links}


def copy_files(patterns: Sequence[str], checkout: Path, worktree: Path) -> None:
    """Copies the matching files, never over a tracked one. A pattern may match nothing."""
    for pattern in patterns:
        if not absolute(pattern, checkout).is_relative_to(checkout):
            detail = _(
                "copy_files names %(path)s, which is outside the checkout; use read_only_paths for it."
            )
            raise Refusal("setup", detail % {"path": pattern})
        relative = os.path.relpath(absolute(pattern, checkout), checkout)
        names = glob.glob(relative, root_dir=checkout, recursive=True, include_hidden=True)  # noqa: PTH207
        for name in [relative] if (checkout / relative).exists() else names:
            _copy(checkout, worktree, name)


def _copy(checkout: Path, worktree: Path, name: str) -> None:
    source = checkout / name
    is_folder = source.is_dir()
    for file in [f"{name}/{inner}" for inner in files_in(source)] if is_folder else [name]:
        target = worktree / file
        is_inside = target.parent.resolve().is_relative_to(worktree.resolve())
        keeps_link = is_folder and (checkout / file).is_symlink()
        is_copyable = keeps_link or (checkout / file).is_file()
        if is_inside and is_copyable and ".git" not in Path(file).parts and not os.path.lexists(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(checkout / file, target, follow_symlinks=not keeps_link)


def files_in(folder: Path, prefix: str = "") -> Iterator[str]:
    """Yields every file and link below `folder`, outside git's own folders."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name == ".git":
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from files_in(Path(entry.path), f"{prefix}{entry.name}/")
            else:
                yield prefix + entry.name


def take_inventory(git: Git, record: Path) -> None:
    record.write_text(json.dumps(_untracked(git)), encoding="utf-8")


def made_since(git: Git, record: Path) -> list[str]:
    """Returns the untracked and ignored files that changed since the inventory, except tool caches."""
    known = json.loads(record.read_text(encoding="utf-8")) if record.exists() else {}
    made = (name for name, mark in _untracked(git).items() if known.get(name) != mark)
    return sorted(name for name in made if _CACHES.isdisjoint(name.split("/")))


def _untracked(git: Git) -> dict[str, str]:
    tracked = set(git.run("ls-files", "-z").fields)
    for folder in submodule_folders(git):
        tracked.update(f"{folder}/{name}" for name in git.within(folder).run("ls-files", "-z").fields)
    return {name: fingerprint(git.path / name) for name in files_in(git.path) if name not in tracked}


def submodule_folders(git: Git) -> Iterator[str]:
    """Yields the folders of the submodules that are checked out, nested ones too."""
    for folder in submodules(git).values():
        if os.path.lexists(git.path / folder / ".git"):
            yield folder
            yield from (f"{folder}/{inner}" for inner in submodule_folders(git.within(folder)))


def delete_folder(folder: Path) -> None:
    """Deletes the folder without git, including read-only folders such as Go's module cache."""
    if folder.is_symlink():
        folder.unlink()
    elif folder.exists():
        folder.chmod(0o700)
        for parent, names, _files in os.walk(folder):
            for inner in (Path(parent, name) for name in names):
                if not inner.is_symlink():
                    inner.chmod(0o700)
        shutil.rmtree(folder)
