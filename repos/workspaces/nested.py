"""This module finds the repositories inside a job's folder, and the commits that only they hold."""

import os
from collections.abc import Iterator
from pathlib import Path

from repos.git.command import Git
from repos.workspaces.provisioning import submodule_folders

# `--all` takes in the stash and HEAD, and `--reflog` the stash's older entries.
_UNPUSHED = ("rev-list", "--all", "--reflog", "--not", "--remotes")


def repositories_in(root: Path) -> Iterator[Path]:
    """Yields each `.git` and each bare repository in or below `root`, in ignored folders too."""
    for parent, folders, files in os.walk(root, onerror=_raise_unless_gone):
        if "HEAD" in files and {"objects", "refs"}.issubset(folders):
            folders.clear()
            yield Path(parent)
        elif ".git" in files:
            yield Path(parent, ".git")


def name_of(repository: Path, root: Path) -> str:
    return str((repository.parent if repository.name == ".git" else repository).relative_to(root))


def with_unpushed_commits(git: Git) -> list[str]:
    """Returns the nested repositories, other than submodules, with commits that no remote has."""
    known = {".", *submodule_folders(git)}
    found = ((name_of(each, git.path), each) for each in repositories_in(git.path))
    return sorted(name for name, each in found if name not in known and _has_unpushed(git, each))


def submodules_with_commits(git: Git, main: Git) -> list[str]:
    """Returns the submodules with commits that neither a remote nor the owner's copy has."""
    return [name for name in submodule_folders(git) if _has_more(git.within(name), main.within(name))]


def _has_unpushed(git: Git, repository: Path) -> bool:
    output = git.attempt(f"--git-dir={repository}", *_UNPUSHED, "--max-count=1")
    return not output.ok or bool(output.data)


def _has_more(submodule: Git, owners: Git) -> bool:
    if not (commits := submodule.run(*_UNPUSHED).data):
        return False
    found = owners.attempt("cat-file", "--batch-check", stdin=commits)
    return not found.ok or " missing" in found.text


def _raise_unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise error
