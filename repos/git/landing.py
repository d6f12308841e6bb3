"""This module builds commits away from every checkout, then lands them in one step or not at all."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from ccbridge.core import locks
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.text import listing, shorten, storable
from repos.git.changes import ABSENT, Change, index_entries, index_only, read_tree_changes, tree_with
from repos.git.checkout import read_status
from repos.git.command import Git, Output, identity_variables
from repos.git.contention import is_contended, retry_contended
from repos.git.history import empty_tree, read_log
from repos.git.ref_lock import locked_branch
from repos.git.rollback import reset_entries, roll_back
from repos.git.space import disk_full, require_space
from repos.git.trees import entry_at, with_entry

SIGNING_SECONDS = 15
_LOCK_SECONDS = 120
_CHECKOUT_SECONDS = 600
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-apply")
_NAMED_FILE = re.compile(r"^error: (?:Entry|Untracked working tree file|Updating) '(.*)' ", re.MULTILINE)


@dataclass(frozen=True)
class Landing:
    branch: str
    old: str
    new: str
    keep: Collection[str] = ()
    """These files stay in the checkout if the landing stops tracking them."""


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


def apply_change(
    git: Git, tree: str, before: str, after: str, keep: Sequence[str] = ()
) -> tuple[str, list[str] | None]:
    """Returns `tree` with the change from the commit `before` to `after`, as `merge_trees` does."""
    # Before git 2.40 merge-tree cannot be given a base. Two throwaway children of `before` make it one.
    ours, theirs = (throwaway_commit(git, side, before) for side in (tree, after))
    return merge_trees(git, ours, theirs, keep)


def throwaway_commit(git: Git, tree: str, *parents: str) -> str:
    nobody = identity_variables(*[("cc-bridge", "cc-bridge@cc-bridge.invalid")] * 2)
    options = (word for parent in parents for word in ("-p", parent))
    return git.run("commit-tree", "--no-gpg-sign", *options, "-m", "-", f"{tree}^{{tree}}", env=nobody).text


def _tree_without(git: Git, tree: str, commit: str, parent: str, keep: Sequence[str]) -> str:
    undone, conflicts = apply_change(git, tree, commit, parent, keep)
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


def require_clear_checkout(git: Git, branch: str, old: str, new: str) -> None:
    """Refuses if moving the branch's checkout to `new` would touch the owner's work."""
    if checkout := checkout_of(git, branch):
        _require_clear(checkout, Landing(branch, old, new))


def _require_clear(checkout: Git, landing: Landing) -> tuple[list[Change], list[Change]]:
    """Returns the changes that are made on disk, and those that are made in the index alone."""
    folder = Path(checkout.run("rev-parse", "--absolute-git-dir").text)
    if any((folder / name).exists() for name in _UNFINISHED):
        raise _unfinished(checkout)
    changes = read_tree_changes(checkout, landing.old, landing.new)
    in_index = set(index_only(checkout, changes, landing.keep))
    on_disk = [each for each in changes if each not in in_index]
    if files := _blocking_files(checkout, on_disk, in_index):
        raise _dirty(checkout, files)
    return on_disk, list(in_index)


def land(git: Git, landing: Landing, lock: BinaryIO) -> None:
    """Moves the branch and its checkout together, or refuses and leaves both as they were."""
    retry_contended(lambda: _land_once(git, landing, lock))


def _land_once(git: Git, landing: Landing, lock: BinaryIO) -> None:
    try:
        if checkout := checkout_of(git, landing.branch):
            _land_in_checkout(checkout, landing, lock)
        else:
            ref = f"refs/heads/{landing.branch}"
            output = git.attempt("update-ref", "-m", "cc-bridge", ref, landing.new, landing.old, lock=lock)
            if not output.ok:
                raise git.failure(output)
    except (Refusal, OSError) as error:
        if has_landed(git, landing.branch, landing.new):
            return
        if git.tip(landing.branch) != landing.old:
            raise _moved(landing) from None
        if isinstance(error, OSError):
            raise git.failure(Output(1, b"", str(error))) from None
        raise


def _land_in_checkout(checkout: Git, landing: Landing, lock: BinaryIO) -> None:
    """Holds the branch's lock throughout, so that no commit can come between the files and the branch."""
    with locked_branch(checkout, landing.branch, landing.old, landing.new, lock) as branch:
        if checkout.current_branch() != landing.branch:
            raise _moved(landing)
        on_disk, in_index = _require_clear(checkout, landing)
        require_space(checkout, on_disk)
        start = tree_with(checkout, landing.old, in_index)
        update = ("read-tree", "-m", "-u", start, landing.new)
        # With -q a lock would go unnoticed, and a file that was only touched would then seem edited.
        output = checkout.attempt("update-index", "--ignore-submodules", "--refresh")
        if is_contended(output.error):
            raise _refused(checkout, output)
        if not (output := checkout.attempt(*update, "--dry-run")).ok:
            raise _refused(checkout, output)
        entries = index_entries(in_index)
        steps = [update, *([("update-index", "-z", "--index-info")] if entries else [])]
        if not (output := branch.move_after(steps, stdin=entries, seconds=_CHECKOUT_SECONDS)).ok:
            if checkout.tip(landing.branch) != landing.new:
                with suppress(Refusal):  # What is left is named by the next attempt.
                    roll_back(checkout, start, landing.new)
                reset_entries(checkout, landing.old, [each.name for each in in_index])
            raise _refused(checkout, output)


def _refused(checkout: Git, output: Output) -> Refusal:
    if files := _NAMED_FILE.findall(output.error):
        return _dirty(checkout, files)
    if "No space left on device" in output.error:
        return disk_full(checkout.path)
    return Refusal("checkout_dirty", checkout.failure(output).detail)


def has_landed(git: Git, branch: str, commit: str) -> bool:
    return git.contains(f"refs/heads/{branch}", commit)


def _moved(landing: Landing) -> Refusal:
    return Refusal("head_changed", _("%(branch)s moved just now; try again.") % {"branch": landing.branch})


def _is_rebasing(checkout: Git, ref: str) -> bool:
    folder = checkout.answer("rev-parse", "--absolute-git-dir")
    names = Path(folder).glob("rebase-*/head-name") if folder else ()
    return any(name.read_bytes().strip() == ref.encode() for name in names)


def _blocking_files(checkout: Git, on_disk: list[Change], in_index: Collection[Change]) -> list[str]:
    status = read_status(checkout, "--untracked-files=no", "--ignore-submodules=dirty")
    found = {each.name for each in on_disk}.intersection(status.dirty)
    found |= {each.name for each in in_index}.intersection(status.staged)
    # In lower case, for disks on which a file renamed by case alone seems to be there already.
    leaving = {each.name.lower() for each in on_disk if each.new_mode == ABSENT}
    for name in (each.name for each in on_disk if each.old_mode == ABSENT):
        found.update(other for other in _files_at(checkout, name) if other.lower() not in leaving)
    return sorted(map(storable, found))


def _files_at(checkout: Git, name: str) -> list[str]:
    """Returns the files, ignored or not, that lie where `name` or one of its folders would go."""
    path = PurePosixPath(name)
    for part in (*reversed(path.parents[:-1]), path):
        place = checkout.path / part
        if not os.path.lexists(place):
            return []
        if place.is_symlink() or not place.is_dir():
            return [str(part)]
    return checkout.run("ls-files", "-z", "--others", "--cached", "--", name).fields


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
