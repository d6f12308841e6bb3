"""This module finds the commits that a base has dropped from under a branch, and replays the rest."""

from collections.abc import Collection, Sequence

from repos.git import landing
from repos.git.command import Git
from repos.git.history import LogEntry, read_log
from repos.git.trees import entry_at, with_entry


def dropped_commits(git: Git, ref: str, head: str, *, start: str, committer: str) -> list[str]:
    """Returns the commits that `head` took from the base at `ref`, and that the base has lost since.

    The branch began at `start`, and its own commits are those of `committer`, or were never on the base.
    """
    entries = read_log(git, f"{ref}..{head}")
    if not (foreign := [entry.sha for entry in entries if entry.committer != committer]):
        return []
    logged = (git.answer("rev-list", "--walk-reflogs", ref, "--") or "").split()
    # The reflog may be off, or may have expired.
    name = ref.split("/", 2)[2]
    subjects = (f"Merge branch '{name}'", f"Merge remote-tracking branch '{name}'")
    merged = [f"{each.sha}^2" for each in entries if each.subject.startswith(subjects)]
    former_tips = _walk(git, [start, *logged, *merged], ref, "--first-parent").intersection(foreign)
    dropped = _walk(git, former_tips, ref)
    return [sha for sha in foreign if sha in dropped]


def fork_point(git: Git, base: str, head: str, dropped: Sequence[str]) -> str | None:
    """Returns a commit that has all that `head` took from the base, dropped commits included."""
    if not dropped:
        return git.answer("merge-base", base, head)
    forks = git.run("merge-base", "--all", head, _base_with(git, base, dropped)).text.split()
    fork, *others = sorted(forks, key=lambda sha: sha in dropped)
    for other in others:
        fork = landing.throwaway_commit(git, _joined(git, fork, other), fork, other)
    return fork


def rebase(
    git: Git, base: str, head: str, dropped: Sequence[str], identity: dict[str, str]
) -> tuple[str, list[str] | None]:
    """Returns a commit on `base` with the work of `head` and without `dropped`, and its conflicts.

    The commits are copied one by one if that gives the same files, and are otherwise made into one.
    """
    fork = fork_point(git, base, head, dropped) or base
    tree, conflicts = landing.apply_change(git, base, fork, head)
    own = [entry for entry in read_log(git, "--no-merges", f"{base}..{head}") if entry.sha not in dropped]
    if conflicts is None:
        for tip in (_replay(git, base, own, identity), base):
            if tip and _tree(git, tip) == tree:
                return tip, None
    message = "\n\n".join(entry.subject for entry in own) or "Rebase"
    return _commit(git, tree, base, message.encode(), identity), conflicts


def _walk(git: Git, tips: Collection[str], excluded: str, *options: str) -> set[str]:
    revisions = "".join(f"{each}\n" for each in (*tips, f"^{excluded}")).encode()
    return set(git.run("rev-list", "--ignore-missing", *options, "--stdin", stdin=revisions).text.split())


def _base_with(git: Git, base: str, dropped: Sequence[str]) -> str:
    """Returns a commit that descends from the base and from every dropped commit."""
    tips = git.run("merge-base", "--independent", *dropped).text.split()
    return landing.throwaway_commit(git, base, base, *tips)


def _joined(git: Git, one: str, other: str) -> str:
    """Returns their merged tree. A file in which they clash is taken from `one`."""
    tree, conflicts = landing.merge_trees(git, one, other)
    for name in conflicts or ():
        tree = with_entry(git, tree, name, entry_at(git, one, name))
    return tree


def _replay(git: Git, tip: str, entries: list[LogEntry], identity: dict[str, str]) -> str | None:
    for entry in entries:
        if not entry.parent:
            return None
        tree, conflicts = landing.apply_change(git, tip, entry.parent, entry.sha)
        if conflicts is not None:
            return None
        if tree != _tree(git, tip):
            facts = git.run("log", "--max-count=1", "--format=%an%n%ae%n%aI%n%B", entry.sha, "--").text
            *author, message = facts.split("\n", 3)
            names = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE")
            variables = {**identity, **dict(zip(names, author, strict=True))}
            tip = _commit(git, tree, tip, message.encode(), variables)
    return tip


def _tree(git: Git, commit: str) -> str:
    return git.run("rev-parse", f"{commit}^{{tree}}").text


def _commit(git: Git, tree: str, parent: str, message: bytes, identity: dict[str, str]) -> str:
    return git.run("commit-tree", "--no-gpg-sign", "-p", parent, tree, stdin=message, env=identity).text
