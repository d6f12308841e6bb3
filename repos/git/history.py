"""This module reads commits and what they changed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from repos.git.command import Git

MAX_PATCH_BYTES = 1024 * 1024
_STATUSES = {"A": "added", "D": "deleted", "R": "renamed"}
_DIFF = ("diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv")

Span = tuple[str, str]
"""A span runs from one commit or tree to another."""


@dataclass(frozen=True)
class Commit:
    sha: str
    subject: str


@dataclass(frozen=True)
class FileChange:
    path: str
    status: str
    """It is added, modified, deleted or renamed."""
    added: int = 0
    removed: int = 0
    binary: bool = False
    old_path: str = ""


@dataclass(frozen=True)
class LogEntry:
    sha: str
    parent: str
    """It is the first parent, and is empty for a root commit."""
    committer: str
    subject: str

    @property
    def commit(self) -> Commit:
        return Commit(self.sha, self.subject)


def read_log(git: Git, *revisions: str) -> list[LogEntry]:
    """Returns the commits, oldest first."""
    output = git.run("log", "-z", "--topo-order", "--reverse", "--format=%H%n%P%n%ce%n%s", *revisions, "--")
    rows = (entry.split("\n", 3) for entry in output.fields)
    return [LogEntry(sha, parents.partition(" ")[0], who, subject) for sha, parents, who, subject in rows]


def empty_tree(git: Git) -> str:
    return git.run("hash-object", "-t", "tree", "--stdin").text


def spans_of(git: Git, entries: Sequence[LogEntry]) -> list[Span]:
    """Returns a span for each unbroken series of commits, leaving out what others did in between."""
    spans: list[Span] = []
    for entry in entries:
        continues = spans and spans[-1][1] == entry.parent
        spans.append((spans.pop()[0] if continues else entry.parent or empty_tree(git), entry.sha))
    return spans


def read_changes(git: Git, spans: Sequence[Span]) -> list[FileChange]:
    changes: dict[str, FileChange] = {}
    for span in spans:
        for change in _changes_in(git, span):
            earlier = changes.get(change.path)
            changes[change.path] = _combined(earlier, change) if earlier else change
    return [changes[path] for path in sorted(changes)]


def read_patch(git: Git, spans: Sequence[Span], change: FileChange) -> str:
    names = [name for name in (change.path, change.old_path) if name]
    parts = (git.run(*_DIFF, "--patch", *span, "--", *names, limit=MAX_PATCH_BYTES + 1) for span in spans)
    patch = b"".join(part.data for part in parts)
    if len(patch) > MAX_PATCH_BYTES:
        patch = patch[:MAX_PATCH_BYTES].rpartition(b"\n")[0] + b"\n\\ The patch is cut at 1 MB.\n"
    return patch.decode(errors="replace").replace("\0", "\ufffd")


def _changes_in(git: Git, span: Span) -> list[FileChange]:
    """Parses git's list of every file's status, which is followed by their counts in the same order."""
    fields = iter(git.run(*_DIFF, "-z", "--raw", "--numstat", *span, "--").fields)
    changes: list[FileChange] = []
    counted = 0
    for field in fields:
        if field.startswith(":"):
            letter = field.rpartition(" ")[2][0]
            old_path = next(fields) if letter == "R" else ""
            changes.append(FileChange(next(fields), _STATUSES.get(letter, "modified"), old_path=old_path))
            continue
        added, removed, path = field.split("\t", 2)
        if not path:
            next(fields), next(fields)
        if added == "-":
            changes[counted] = replace(changes[counted], binary=True)
        else:
            changes[counted] = replace(changes[counted], added=int(added), removed=int(removed))
        counted += 1
    return changes


def _combined(earlier: FileChange, later: FileChange) -> FileChange:
    status = "modified" if earlier.status == "deleted" else earlier.status
    return FileChange(
        path=later.path,
        status="deleted" if later.status == "deleted" else status,
        added=earlier.added + later.added,
        removed=earlier.removed + later.removed,
        binary=earlier.binary or later.binary,
        old_path=earlier.old_path or later.old_path,
    )
