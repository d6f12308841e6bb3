"""This module asks git which contents it holds. Names keep their bytes, even if they are not UTF-8."""

import os
from pathlib import Path

from repos.checkpoints.store import Store
from repos.git.command import Git, Output


class Tracked:
    """Reads a checkout's objects and index. Without a checkout, nothing is tracked."""

    def __init__(self, git: Git | None) -> None:
        self.git = git
        self._trees: dict[str, dict[str, tuple[int, str]]] = {}

    def head(self) -> str:
        if not self.git:
            return ""
        branch = self.git.current_branch()
        return (self.git.tip(branch) if branch else self.git.answer("rev-parse", "--verify", "HEAD")) or ""

    def follows(self, commit: str, earlier: str) -> bool:
        """Tells whether all that `earlier` holds can still be reached from `commit`."""
        return earlier in ("", commit) or bool(self.git and commit and self.git.contains(commit, earlier))

    def tree(self, commit: str) -> dict[str, tuple[int, str]]:
        """Returns the mode and key of each file in a commit. If git fails, every file counts as untracked."""
        if self.git and commit and commit not in self._trees:
            lines = _fields(self.git.attempt("ls-tree", "-r", "-z", "--full-tree", commit))
            rows = ((facts.split(), name) for facts, _tab, name in (line.partition("\t") for line in lines))
            self._trees[commit] = {name: (int(row[0], 8), row[2]) for row, name in rows if row[1] == "blob"}
        return self._trees.get(commit, {})

    def key(self, commit: str, name: str) -> str:
        return self.tree(commit).get(name, (0, ""))[1]

    def changed(self, old: str, new: str) -> set[str]:
        if old == new:
            return set()
        return {name for name, _entry in self.tree(old).items() ^ self.tree(new).items()}

    def changed_by(self, email: str, old: str, new: str) -> set[str]:
        """Returns the files that one committer's commits from `old` to `new` have changed."""
        if not self.git or new in ("", old):
            return set()
        by = ("--fixed-strings", "--no-mailmap", f"--committer=<{email}>")
        names = ("--format=", "--name-only", "--no-renames", "--root", "-z")
        return set(_fields(self.git.attempt("log", *by, *names, new, *([f"^{old}"] if old else []), "--")))

    def staged(self, head: str) -> dict[str, tuple[int, str]]:
        """Returns the mode and key of each file that is staged with other content than `head` has."""
        if not self.git:
            return {}
        base = head or self.git.answer("hash-object", "-t", "tree", "--stdin") or ""
        fields = _fields(self.git.attempt("diff-index", "--cached", "-z", "--diff-filter=AMT", base, "--"))
        rows = zip((facts.split() for facts in fields[::2]), fields[1::2], strict=True)
        return {name: (int(row[1], 8), row[3]) for row, name in rows if row[1].startswith("100")}

    def copy_to(self, store: Store, key: str) -> None:
        """Copies a blob to the store if git still has it, so that no rebase or `git gc` can take it."""
        if self.git and not store.has(key):
            with store.draft() as draft:
                if _writing_to(draft, self.git).attempt("cat-file", "blob", key).ok:
                    store.adopt(draft)


def _writing_to(target: Path, git: Git) -> Git:
    """Returns a git whose output goes straight to a file, since a blob may not fit in memory."""
    return Git(git.path, wrap=lambda command: ["/bin/sh", "-c", 'exec "$@" > "$0"', str(target), *command])


def _fields(output: Output) -> list[str]:
    return os.fsdecode(output.data).split("\0")[:-1] if output.ok else []
