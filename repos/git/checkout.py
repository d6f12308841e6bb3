"""This module reads what a checkout holds right now."""

import os
from dataclasses import dataclass
from pathlib import Path

from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.text import shorten
from repos.git.command import Git
from repos.settings import RepoSettings

# In `git status --porcelain=v2`, by kind of entry.
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}


@dataclass(frozen=True)
class CheckoutStatus:
    head: str | None
    branch: str | None
    dirty: list[str]
    """It lists the staged, edited, deleted and untracked files."""
    staged: list[str]
    untracked: list[str]


def read_status(git: Git, *options: str) -> CheckoutStatus:
    plain = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "--untracked-files=all")
    headers, codes = {}, []
    for entry in git.run("status", *plain, *options).fields:
        if entry.startswith("# "):
            key, _space, headers[key] = entry[2:].partition(" ")
        else:
            code = "?" if entry[0] == "?" else entry[2]
            codes.append((entry.split(" ", _FIELDS_BEFORE_PATH[entry[0]])[-1], code))
    return CheckoutStatus(
        head=None if headers["branch.oid"] == "(initial)" else headers["branch.oid"],
        branch=None if headers["branch.head"] == "(detached)" else headers["branch.head"],
        dirty=sorted({name for name, _code in codes}),
        staged=[name for name, code in codes if code not in ".?"],
        untracked=[name for name, code in codes if code == "?"],
    )


def is_ignored(git: Git, path: Path) -> bool:
    # check-ignore refuses literal pathspecs, and takes every name literally anyway.
    return git.attempt("--no-literal-pathspecs", "check-ignore", "--quiet", "--", str(path)).ok


def fingerprint(path: Path) -> str:
    """Returns a text that changes when the file is written to, or "" if it is not there."""
    try:
        stat = os.lstat(path)
    except OSError:
        return ""
    return f"{stat.st_size}:{stat.st_mtime_ns}"


def open_checkout(settings: RepoSettings) -> Git:
    git = Git(settings.path, trusted=not settings.sandbox)
    if not (output := git.attempt("rev-parse", "--show-toplevel")).ok:
        raise Refusal(
            "setup",
            _("The checkout of %(repo)s cannot be used (%(error)s); put it back, or correct the repo's path.")
            % {"repo": settings.name, "error": output.error},
        )
    return git


def detached_head(path: Path) -> Refusal:
    return Refusal(
        "setup",
        _("The checkout %(path)s is on a detached HEAD; check out a branch there.") % {"path": path},
    )


def find_base(git: Git, wanted: str) -> tuple[str, str]:
    """Returns the local branch to build on, by default the one checked out, and its commit."""
    current = git.current_branch()
    if not (branch := wanted or current):
        raise Refusal(
            "setup",
            _("The checkout %(path)s is on a detached HEAD; check out a branch there, or set base_branch.")
            % {"path": git.path},
        )
    if tip := git.tip(branch):
        return branch, tip
    names = {"path": git.path, "branch": shorten(branch, 250)}
    if branch == current:
        raise Refusal("setup", _("%(branch)s in %(path)s has no commit yet; make a first commit.") % names)
    raise Refusal(
        "setup", _("%(path)s has no local branch %(branch)s; create it, or correct base_branch.") % names
    )
