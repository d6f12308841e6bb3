"""This module lists what a landing changes in a checkout, and which of those files stay as they are."""

import os
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from repos.git.command import Git

ABSENT = "000000"
SUBMODULE = "160000"


@dataclass(frozen=True)
class Change:
    name: str
    old_mode: str
    new_mode: str
    new_sha: str


def read_tree_changes(git: Git, old: str, new: str) -> list[Change]:
    data = git.run("diff-tree", "-r", "-z", "--no-renames", old, new).data
    fields = os.fsdecode(data).split("\0")[:-1]
    rows = zip(fields[1::2], (facts[1:].split() for facts in fields[::2]), strict=True)
    return [Change(name, old_mode, new_mode, sha) for name, (old_mode, new_mode, _, sha, _) in rows]


def index_only(checkout: Git, changes: list[Change], keep: Collection[str] = ()) -> list[Change]:
    """Returns the changes that only start or stop tracking a file, and so must leave it on disk.

    A removed file stays if it is in `keep` or is ignored afterwards. An added one may be there already,
    ignored and with the same content, as when such a removal is reverted.
    """
    files = [each for each in changes if _is_file(checkout.path / each.name)]
    added = [each for each in files if each.old_mode == ABSENT]
    # On some disks, a file renamed by case alone is still there under its old name.
    renamed = {each.name.lower() for each in added}
    removed = [each for each in files if each.new_mode == ABSENT and each.name.lower() not in renamed]
    staying = {*keep, *_ignored_afterwards(checkout, changes, [each.name for each in removed])}
    ignored = _ignored(checkout, [each.name for each in added], checkout.path)
    return [
        *(each for each in removed if each.name in staying),
        *as_in_new(checkout, [each for each in added if each.name in ignored]),
    ]


def as_in_new(checkout: Git, changes: list[Change]) -> list[Change]:
    """Returns the changes whose file on disk has its new content."""
    if not (present := [each for each in changes if each.new_mode != ABSENT]):
        return []
    with temporary_index() as index:
        checkout.run("update-index", "-z", "--index-info", stdin=index_entries(present), env=index)
        checkout.attempt("update-index", "-q", "--ignore-submodules", "--refresh", env=index)
        differing = _names(
            checkout.run("diff-files", "-z", "--name-only", "--ignore-submodules", env=index).data
        )
    return [each for each in present if each.name not in differing]


def tree_with(git: Git, tree: str, changes: list[Change]) -> str:
    if not changes:
        return tree
    with temporary_index() as index:
        git.run("read-tree", tree, env=index)
        git.run("update-index", "-z", "--index-info", stdin=index_entries(changes), env=index)
        return git.run("write-tree", env=index).text


@contextmanager
def temporary_index() -> Iterator[dict[str, str]]:
    """Yields the variables with which git uses an empty index of its own."""
    with tempfile.TemporaryDirectory() as folder:
        yield {"GIT_INDEX_FILE": str(Path(folder, "index"))}


def index_entries(changes: Iterable[Change]) -> bytes:
    return nul_joined(f"{each.new_mode} {each.new_sha}\t{each.name}" for each in changes)


def nul_joined(lines: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{line}\0" for line in lines))


def _names(data: bytes) -> set[str]:
    return set(os.fsdecode(data).split("\0")[:-1])


def _is_file(path: Path) -> bool:
    return os.path.islink(path) or os.path.isfile(path)  # noqa: PTH113, PTH114 (never raise)


def _ignored_afterwards(checkout: Git, changes: list[Change], names: list[str]) -> set[str]:
    """Asks git in a folder that holds only the `.gitignore` files, as the changes will leave them."""
    if not names:
        return set()
    changed = {each.name: each for each in changes}
    lists = {str(parent / ".gitignore") for name in names for parent in PurePosixPath(name).parents}
    with tempfile.TemporaryDirectory() as folder:
        for name in lists:
            if content := _content_afterwards(checkout, name, changed.get(name)):
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(content)
        return _ignored(checkout, names, Path(folder))


def _content_afterwards(checkout: Git, name: str, change: Change | None) -> bytes:
    if change:
        return checkout.attempt("cat-file", "blob", change.new_sha).data
    with suppress(OSError):
        if (checkout.path / name).is_file():
            return (checkout.path / name).read_bytes()
    return b""


def _ignored(checkout: Git, names: list[str], work_tree: Path) -> set[str]:
    if not names:
        return set()
    command = ("--no-literal-pathspecs", f"--work-tree={work_tree}", "check-ignore", "--no-index", "-z")
    # With "./", a leading colon is part of the name.
    output = checkout.attempt(*command, "--stdin", stdin=nul_joined(f"./{name}" for name in names))
    return {name.removeprefix("./") for name in _names(output.data)}
