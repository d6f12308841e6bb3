"""Recognises a job whose branch the owner has merged by hand."""

from dataclasses import dataclass

from jobs.merging.snapshots import Snapshot
from jobs.models import Job
from repos.git.command import Git, identity_variables
from repos.git.landing import merge_trees

_COMMITS_SEARCHED = 20_000
_COPIES_SEARCHED = 20
_FILES_SEARCHED = 200
_BRIDGE = identity_variables(*[("cc-bridge", "cc-bridge@cc-bridge.invalid")] * 2)


@dataclass(frozen=True)
class ManualMerge:
    head: str
    commit: str
    """This commit of the base brought the job's work in."""
    stand_in: str = ""
    """See `Merge.stand_in`."""


def find_manual_merge(job: Job, now: Snapshot, before: Snapshot) -> ManualMerge | None:
    """Returns the merge that has put all of the job's work on the base, if git shows one."""
    git = Git(job.workspace().context.settings.path)
    tip, base = git.tip(job.branch), git.ref_tip(job.workspace().base_ref)
    # Once the branch is deleted, only the earlier snapshot knows what it held.
    last_seen = now if tip else before
    head = tip or before.head
    if not (head and base and last_seen.commits) or last_seen.uncommitted:
        return None
    if job.merges.filter(head=head).exists() or "reverted" in now.blocker_codes:
        return None
    if git.contains(base, head):
        own = {commit.sha for commit in (*before.commits, *now.commits)}
        return _find_merge(git, job, base, head, own)
    return _find_copy(git, job, base, head, [change.path for change in last_seen.changes])


def _find_merge(git: Git, job: Job, base: str, head: str, own: set[str]) -> ManualMerge | None:
    """Finds the merge commit or the fast-forward that brought `head` to the base."""
    merged = [f"^{earlier}" for earlier in job.merges.values_list("head", flat=True)]
    history = _parents(git, f"--max-count={_COMMITS_SEARCHED}", "--ignore-missing", head, *merged)
    if not (unmerged := {sha: parents for sha, parents in history.items() if sha in own}):
        return None
    for sha, parents in _parents(git, "--merges", "--first-parent", base, f"^{head}").items():
        if parents[1:] == [head]:
            return ManualMerge(head, sha)
    ancestors = {parent for parents in unmerged.values() for parent in parents}
    last = next(sha for sha in unmerged if sha not in ancestors)
    fork = git.run("merge-base", "--independent", *sorted(ancestors - set(unmerged))).text.split()[0]
    return ManualMerge(head, last, make_stand_in(git, job, fork, last))


def _find_copy(git: Git, job: Job, base: str, head: str, files: list[str]) -> ManualMerge | None:
    """Finds the commit with which a squash or a rebase completed the job's changes on the base."""
    if not files:
        return None
    search = ("--first-parent", f"--max-count={_COPIES_SEARCHED}", base, f"^{head}")
    touching = _parents(git, *search, files=files[:_FILES_SEARCHED])
    if not touching or not _holds_changes(git, base, head):
        return None
    for sha in touching:
        if not _holds_changes(git, f"{sha}^", head):
            # A merge commit here is another branch's, which happens to make the same changes.
            is_merge = git.answer("rev-parse", "--verify", f"{sha}^2")
            return None if is_merge else ManualMerge(head, sha, make_copy_stand_in(git, job, base, head))
    return None


def _holds_changes(git: Git, commit: str, head: str) -> bool:
    """Returns whether merging `head` into `commit` would change nothing."""
    tree, conflicts = merge_trees(git, commit, head)
    return conflicts is None and tree == git.answer("rev-parse", f"{commit}^{{tree}}")


def make_copy_stand_in(git: Git, job: Job, base: str, head: str) -> str:
    # The base lacks `head`, so the job's diff still lists its changes. A first parent that descends
    # from `head` keeps them from being listed twice.
    fork = git.run("merge-base", base, head).text
    return make_stand_in(git, job, _commit(git, job, fork, head), head)


def make_stand_in(git: Git, job: Job, before: str, head: str) -> str:
    commit = _commit(git, job, head, before, head)
    # The ref keeps `git gc` from removing the commit, and the job's own commits with it.
    git.run("update-ref", f"refs/cc-bridge/{job.pk}/merged-{head[:12]}", commit)
    return commit


def _commit(git: Git, job: Job, content: str, *parents: str) -> str:
    """Makes a commit, on no branch, that has the files of the commit `content`."""
    options = [word for parent in parents for word in ("-p", parent)]
    message = f"Merge job {job.pk}: {' '.join(job.title.split())}\n".encode()
    arguments = ("commit-tree", "--no-gpg-sign", *options, f"{content}^{{tree}}")
    return git.run(*arguments, stdin=message, env=_BRIDGE).text


def _parents(git: Git, *revisions: str, files: list[str] | None = None) -> dict[str, list[str]]:
    """Returns the parents of each commit that `git rev-list` finds, newest commit first."""
    lines = git.run("rev-list", "--parents", *revisions, "--", *(files or ())).text.splitlines()
    return {sha: parents for sha, *parents in map(str.split, lines)}
