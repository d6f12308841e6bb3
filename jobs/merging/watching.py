"""Tells from a few file times, without running git, whether a job's snapshot may be out of date."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ccbridge.core.errors import Refusal
from ccbridge.core.text import storable
from jobs.merging.snapshots import Snapshot
from jobs.models import Job
from repos.git.command import Git
from repos.git.landing import checkout_of

_FILES_WATCHED = 10


def fingerprint(path: str) -> str:
    """Returns a text that changes when the file is written or replaced, or "" if there is no such file."""
    try:
        stat = os.lstat(path)
    except OSError:
        return ""
    return f"{stat.st_ino}:{stat.st_size}:{stat.st_ctime_ns}"


def read_watch(job: Job, *, has_check: bool, stat: Callable[[str], str] = fingerprint) -> dict[str, Any]:
    """Returns what `job.git_watch` would be now. The snapshot is up to date while the two are equal."""
    files = {path: stat(path) for path in (job.git_watch["files"] if job.git_watch else ())}
    return {"status_at": job.status_at.timestamp(), "has_check": has_check, "files": files}


def paths_to_watch(job: Job, snapshot: Snapshot) -> list[str]:
    """Returns the files that change when a branch moves, or when the owner causes or mends a blocker."""
    workspace = job.workspace()
    git = Git(workspace.context.settings.path)
    folder = _git_folder(git, "--git-common-dir")
    refs = [workspace.base_ref, f"refs/heads/{job.branch}"]
    paths = [folder / name for name in (*refs, "packed-refs", "reftable/tables.list", "HEAD")]
    paths += [git.path / change.path for change in snapshot.changes[:_FILES_WATCHED]]
    paths += [workspace.path, *(workspace.path / name for name in snapshot.uncommitted[:_FILES_WATCHED])]
    for blocker in snapshot.blockers:
        if blocker.code == "checkout_dirty":
            paths += [folder, folder / "worktrees", *_paths_in_the_way(git, job.base_branch, blocker.files)]
    return [storable(str(path)) for path in paths]


def _paths_in_the_way(git: Git, branch: str, files: list[str]) -> list[Path]:
    with suppress(Refusal):
        git = checkout_of(git, branch) or git
    # A git folder's own time changes with the index, and when a merge or a rebase ends.
    return [_git_folder(git, "--git-dir"), *(git.path / name for name in files[:_FILES_WATCHED])]


def _git_folder(git: Git, which: str) -> Path:
    return git.path / (git.answer("rev-parse", which) or ".git")
