"""This module holds what the worktree and direct modes share: reading a job's commits from git."""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, wraps
from typing import Any, ParamSpec, TypeVar

from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from repos.git.command import Git, GitError
from repos.git.history import Commit, FileChange, LogEntry, Span, read_changes, read_patch
from repos.inputs.patterns import find_inputs
from repos.launcher import Launcher
from repos.workspaces.access.base import GitAccess
from repos.workspaces.base import Workspace

P = ParamSpec("P")
R = TypeVar("R")


def empty_on_git_error(empty: Callable[[], Any]) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Makes a method that only reads return `empty()` where git cannot answer."""

    def decorate(method: Callable[P, R]) -> Callable[P, R]:
        @wraps(method)
        def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
            try:
                return method(*args, **kwargs)
            except Refusal:
                return empty()

        return wrapper

    return decorate


@contextmanager
def failing_as_setup() -> Iterator[None]:
    """Turns a failure of git or of the disk into a refusal with the code `setup`."""
    try:
        yield
    except GitError as error:
        raise Refusal("setup", error.detail) from None
    except OSError as error:
        detail = _("The workspace could not be made (%(error)s); fix that and reply to try again.")
        raise Refusal("setup", detail % {"error": error}) from None


class GitWorkspace(Workspace):
    @property
    @abstractmethod
    def access(self) -> GitAccess:
        """Returns the object through which this job reaches git."""

    @property
    def git(self) -> Git:
        return self.access.git

    @property
    def main(self) -> Git:
        return self.access.main

    def git_identity(self) -> dict[str, str]:
        return self.access.identity

    def launcher(self) -> Launcher:
        return self.access.launcher()

    def git_names(self, cwd: str, arguments: Sequence[str]) -> list[str]:
        folder = cwd if os.path.isdir(cwd) else str(self.path)  # noqa: PTH112 (never raises)
        listed = self.git.attempt("--no-literal-pathspecs", "-C", folder, *arguments)
        return [name.strip("\n") for name in listed.fields]

    @abstractmethod
    def own_log(self) -> list[LogEntry]:
        """Returns the job's commits, oldest first."""

    @abstractmethod
    def spans(self) -> list[Span]:
        """Returns the commit ranges that make up the job's diff."""

    @empty_on_git_error(list)
    def commits(self) -> list[Commit]:
        return [entry.commit for entry in self.own_log()]

    @empty_on_git_error(list)
    def changes(self) -> list[FileChange]:
        self._listed_spans = self.spans()
        return read_changes(self.main, self._listed_spans)

    @empty_on_git_error(str)
    def patch(self, change: FileChange) -> str:
        return read_patch(self.main, self._listed_spans, change)

    @cached_property
    def _listed_spans(self) -> list[Span]:
        """Keeps the ranges of the last `changes`, so that each patch matches it and costs one call."""
        return self.spans()

    def without_bridge_files(self, names: Iterable[str]) -> list[str]:
        settings = self.context.settings
        ours = {os.path.relpath(path, settings.path) for path in settings.bridge_files}
        return [name for name in names if name not in ours]

    def verify_inputs(self) -> None:
        if self.context.inputs:
            find_inputs(self.context.settings, self.context.inputs, self.path)
