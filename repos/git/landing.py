"""This module builds commits away from every checkout, then lands them in one step or not at all."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from django.utils.translation import gettext as _

from ccbridge.core import locks
from ccbridge.core.errors import Refusal
from ccbridge.core.text import listing, shorten
from repos.git.checkout import read_status
from repos.git.command import Git, identity_variables
from repos.git.history import empty_tree, read_log
from repos.git.rollback import roll_back
from repos.git.trees import entry_at, with_entry

SIGNING_SECONDS = 15
_LOCK_SECONDS = 120
_CHECKOUT_SECONDS = 600
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-apply")
# Each undoes a setting or default with which git would stash, squash, or overwrite an ignored file.
_FAST_FORWARD = ("--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-squash", "--commit")


@dataclass(frozen=True)
class Landing:
    branch: str
    old: str
    new: str


def repo_lock_name(repo_id: int) -> str:
    return f"repo-{repo_id}"


@contextmanager
def repo_lock(repo_id: int) -> Iterator[BinaryIO]:
    """Holds the repo's lock, which a merge, a revert, a note and a cleanup each need."""
    if not (lock := locks.try_lock(repo_lock_name(repo_id), _LOCK_SECONDS)):
        raise Refusal("busy", _("Another change to this repo is still under way; try again in a minute."))
    with lock:
        yield lock


def merge_trees(git: Git, ours: str, theirs: str, keep: Sequence[str] = ()) -> tuple[str, list[str] | None]:
    """Returns the merged tree and its conflicts, or None for none. Files in `keep` stay as in `ours`."""
    output = git.attempt("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
    # Exit code 1 also stands for a bad ref, but only a conflict prints a tree.
    if output.code not in (0, 1) or not output.fields:
        raise git.failure(output)
    tree, *files = filter(None, output.fields)
    conflicts = [name for name in files if name not in keep]
    if not output.ok and (conflicts or not files):
        return tree, conflicts
    for name in keep:
        if (entry := entry_at(git, ours, name)) != entry_at(git, tree, name):
            tree = with_entry(git, tree, name, entry)
    return tree, None


def make_commit(git: Git, tree: str, parents: Sequence[str], message: str) -> str:
    """Makes a commit in the owner's name, and signs it if the owner signs."""
    owner = git.identity()
    signs = git.answer("config", "--type=bool", "commit.gpgSign") == "true"
    output = git.attempt(
        *("commit-tree", "-S" if signs else "--no-gpg-sign", tree),
        *(word for parent in parents for word in ("-p", parent)),
        stdin=f"{message}\n".encode(),
        env=identity_variables(owner, owner),
        seconds=SIGNING_SECONDS,
    )
    if output.ok:
        return output.text
    if not signs:
        raise git.failure(output)
    raise Refusal(
        "signing",
        _(
            "The commit could not be signed without a prompt; unlock the key in its agent, or run"
            " `git config commit.gpgsign false` in %(path)s. Git said: %(error)s"
        )
        % {"path": git.path, "error": output.error},
    )


def plan_revert(git: Git, branch: str, tip: str, commits: Sequence[str], keep: Sequence[str]) -> Landing:
    """Builds a commit that undoes each of `commits`, which come oldest first."""
    start = tree = git.run("rev-parse", f"{tip}^{{tree}}").text
    steps = []
    for commit in reversed(commits):
        (entry,) = read_log(git, "--max-count=1", commit)
        before, tree = tree, _tree_without(git, tree, commit, entry.parent or empty_tree(git), keep)
        if tree != before:
            steps.append((tree, f'Revert "{shorten(entry.subject, 200)}"\n\nThis reverts commit {commit}.'))
    if tree == start:
        raise Refusal("no_commits", _("These changes are already undone; there is nothing to revert."))
    new = tip
    for tree, message in steps:
        new = make_commit(git, tree, [new], message)
    return Landing(branch, tip, new)


def _tree_without(git: Git, tree: str, commit: str, parent: str, keep: Sequence[str]) -> str:
    # Before git 2.40 merge-tree cannot be given a base. Two throwaway children of `commit` make it one.
    nobody = identity_variables(*[("cc-bridge", "cc-bridge@cc-bridge.invalid")] * 2)
    ours, theirs = (
        git.run("commit-tree", "--no-gpg-sign", "-p", commit, "-m", "-", f"{side}^{{tree}}", env=nobody).text
        for side in (tree, parent)
    )
    undone, conflicts = merge_trees(git, ours, theirs, keep)
    if conflicts is not None:
        raise Refusal(
            "conflict",
            _("Later commits also changed %(files)s; submit a job that undoes the change by hand.")
            % {"files": listing(conflicts)},
            files=conflicts,
        )
    return undone


def checkout_of(git: Git, branch: str) -> Git | None:
    """Returns the checkout that is on `branch`, if there is one."""
    ref, holders = f"refs/heads/{branch}", []
    for index, record in enumerate(git.run("worktree", "list", "--porcelain", "-z").text.split("\0\0")[:-1]):
        first, *facts = record.split("\0")
        checkout = Git(Path(first.removeprefix("worktree ")))
        if index == 0 and not os.path.lexists(checkout.path / ".git"):
            checkout = git  # For a submodule or a separate git folder, git names that folder instead.
        if f"branch {ref}" in facts and not any(fact.startswith("prunable") for fact in facts):
            holders.append(checkout)
        elif "detached" in facts and _is_rebasing(checkout, ref):
            raise _unfinished(checkout)
    if len(holders) > 1:
        raise Refusal(
            "checkout_dirty",
            _("%(branch)s is checked out in several places (%(paths)s); switch all but one of them away.")
            % {"branch": branch, "paths": listing([str(holder.path) for holder in holders])},
        )
    return holders[0] if holders else None


def require_clear_checkout(git: Git, branch: str, old: str, new: str) -> Git | None:
    """Returns the branch's checkout. Refuses if moving it to `new` would touch the owner's work."""
    if not (checkout := checkout_of(git, branch)):
        return None
    folder = Path(checkout.run("rev-parse", "--absolute-git-dir").text)
    if any((folder / name).exists() for name in _UNFINISHED):
        raise _unfinished(checkout)
    if files := _blocking_files(checkout, old, new):
        raise _dirty(checkout, files)
    return checkout


def land(git: Git, landing: Landing, lock: BinaryIO) -> None:
    if checkout := require_clear_checkout(git, landing.branch, landing.old, landing.new):
        _require_unmoved(git, landing)
        command = ("merge", "--quiet", "--no-verify-signatures", *_FAST_FORWARD, landing.new)
        output = checkout.attempt(*command, seconds=_CHECKOUT_SECONDS, lock=lock)
    else:
        ref = f"refs/heads/{landing.branch}"
        output = git.attempt("update-ref", "-m", "cc-bridge", ref, landing.new, landing.old, lock=lock)
    if output.ok or has_landed(git, landing.branch, landing.new):
        return
    _require_unmoved(git, landing)
    if not checkout:
        raise git.failure(output)
    if files := [line[1:] for line in output.error.splitlines() if line.startswith("\t")]:
        raise _dirty(checkout, files)
    with suppress(Refusal):  # What is left is named by the next attempt.
        roll_back(checkout, landing.old, landing.new)
    raise Refusal("checkout_dirty", checkout.failure(output).detail)


def has_landed(git: Git, branch: str, commit: str) -> bool:
    return git.contains(f"refs/heads/{branch}", commit)


def _require_unmoved(git: Git, landing: Landing) -> None:
    if git.tip(landing.branch) != landing.old:
        raise Refusal("head_changed", _("%(branch)s moved just now; try again.") % {"branch": landing.branch})


def _is_rebasing(checkout: Git, ref: str) -> bool:
    folder = checkout.answer("rev-parse", "--absolute-git-dir")
    names = Path(folder).glob("rebase-*/head-name") if folder else ()
    return any(name.read_bytes().strip() == ref.encode() for name in names)


def _blocking_files(checkout: Git, old: str, new: str) -> list[str]:
    fields = checkout.run("diff-tree", "-r", "-z", "--no-renames", "--name-status", old, new).fields
    changed = dict(zip(fields[1::2], fields[::2], strict=True))
    found = set(read_status(checkout, "--untracked-files=no", "--ignore-submodules=dirty").dirty) & set(
        changed
    )
    # In lower case, for disks on which a file renamed by case alone seems to be there already.
    leaving = {name.lower() for name, letter in changed.items() if letter == "D"}
    for name in (name for name, letter in changed.items() if letter == "A"):
        found.update(other for other in _files_at(checkout, name) if other.lower() not in leaving)
    return sorted(found)


def _files_at(checkout: Git, name: str) -> list[str]:
    """Returns the files, ignored or not, that lie where `name` or one of its folders would go."""
    path = PurePosixPath(name)
    for part in (*reversed(path.parents[:-1]), path):
        place = checkout.path / part
        if not os.path.lexists(place):
            return []
        if place.is_symlink() or not place.is_dir():
            return [str(part)]
    return checkout.run("ls-files", "-z", "--others", "--", name).fields


def _dirty(checkout: Git, files: list[str]) -> Refusal:
    return Refusal(
        "checkout_dirty",
        _("This would overwrite your own files in %(path)s; commit them or move them away first: %(files)s.")
        % {"path": checkout.path, "files": listing(files)},
        files=files,
    )


def _unfinished(checkout: Git) -> Refusal:
    return Refusal(
        "checkout_dirty",
        _("A merge, rebase or the like is under way in %(path)s; finish or abort it first.")
        % {"path": checkout.path},
    )
