"""Resolves a listed path and decides whether the file there may be served."""

import os
from contextlib import suppress
from pathlib import Path

from artifacts import problems
from artifacts.problems import Unservable
from ccbridge.core import paths
from ccbridge.core.unicode_paths import as_on_disk, nfc
from repos.launcher import inherited_environment
from repos.workspaces import Workspace

MAX_PATH_LENGTH = 4096


class Roots:
    """Holds the folders from which one job's files may be served."""

    def __init__(self, workspace: Workspace) -> None:
        context = workspace.context
        self._start = workspace.path
        self._home = Path(inherited_environment().get("HOME") or Path.home())
        self._data = _real(paths.data_folder())
        self._scratch = _real(context.scratch)
        self._workspace = _workspace_root(workspace.path)
        granted = [*context.settings.extra_paths, *context.settings.read_only_paths]
        if context.sandboxed:
            writable = [
                _real(f) for f in (workspace.path, *context.writable, *context.settings.sandbox_write)
            ]
            granted = [folder for folder in granted if not _has_link_in(folder, writable)]
        self._folders = [self._workspace, *(_real(as_on_disk(folder)) for folder in granted)]

    def location(self, listed: str) -> str:
        """Returns the same text for each spelling of a path: relative or absolute, NFC or NFD."""
        return nfc(os.path.normpath(self._absolute(listed)))

    def exists(self, listed: str) -> bool:
        try:
            return os.path.exists(self._find(listed))  # noqa: PTH110 (never raises)
        except Unservable:
            return False

    def resolve(self, listed: str) -> Path:
        """Returns the real path, or raises `Unservable`.

        Open it with `open_without_links`, or the check may not hold.
        """
        path = self._find(listed)
        real, as_written = _real(path), Path(os.path.normpath(path))
        problem = problems.IN_GIT if _is_in_git(as_written) else self.problem_at(real)
        if problem == problems.OUTSIDE and not self.problem_at(as_written):
            problem = problems.LINK_LEAVES
        if problem:
            raise Unservable(problem)
        return real

    def problem_at(self, real: Path) -> str | None:
        if _is_in_git(real):
            return problems.IN_GIT
        if _may_be_inside(real, self._scratch):
            return problems.IN_SCRATCH
        if _may_be_inside(real, self._data) and not self._is_in_own_workspace(real):
            return problems.IN_DATA_FOLDER
        return None if any(_is_inside(real, folder) for folder in self._folders) else problems.OUTSIDE

    def _is_in_own_workspace(self, real: Path) -> bool:
        return self._data in self._workspace.parents and _is_inside(real, self._workspace)

    def _absolute(self, listed: str) -> Path:
        first, _, rest = listed.partition("/")
        return self._home / rest.lstrip("/") if first == "~" else self._start / listed

    def _find(self, listed: str) -> Path:
        if len(listed) > MAX_PATH_LENGTH or "\0" in listed:
            raise Unservable(problems.MISSING)
        # POSIX, and so pathlib, keeps a leading "//" apart from "/".
        return as_on_disk(Path("/", *self._absolute(listed).parts[1:]))


def _real(path: Path) -> Path:
    try:
        return Path(os.path.realpath(path))
    except (OSError, RecursionError):  # A link changed while it was read, or there are thousands in a row.
        return Path(os.path.normpath(path))


def _workspace_root(path: Path) -> Path:
    """Resolves links to the owner's checkout, but not a link in place of a workspace that we made."""
    return _real(path.parent) / path.name if paths.data_folder() in path.parents else _real(path)


def _has_link_in(folder: Path, writable: list[Path]) -> bool:
    """Says whether the path to `folder` passes through a link that the job could have planted."""
    links = [path for path in (folder, *folder.parents) if os.path.islink(path)]  # noqa: PTH114 (never raises)
    return any(_may_be_inside(_real(link.parent), place) for link in links for place in writable)


def _folded(path: Path) -> list[str]:
    return [nfc(part).casefold() for part in path.parts]


def _is_in_git(path: Path) -> bool:
    return ".git" in _folded(path)


def _may_be_inside(path: Path, folder: Path) -> bool:
    """Says whether `path` is in `folder` when letter case and Unicode form are ignored, as on a Mac."""
    return _folded(path)[: len(folder.parts)] == _folded(folder)


def _is_inside(path: Path, folder: Path) -> bool:
    if path.is_relative_to(folder):
        return True
    with suppress(OSError):
        start = Path(*path.parts[: len(folder.parts)])
        return _may_be_inside(path, folder) and os.path.samestat(start.lstat(), folder.lstat())
    return False
