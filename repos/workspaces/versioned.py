"""What the workspaces that lie in git have in common."""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, wraps
from typing import Any, ParamSpec, TypeVar

from ccbridge.core.errors import Refusal
from repos.git.command import Git, identity_variables
from repos.git.history import Commit, FileChange, LogEntry, Span, read_changes, read_patch
from repos.launcher import Launcher
from repos.workspaces.base import Prepared, Workspace

P = ParamSpec("P")
R = TypeVar("R")
Save = Callable[[Prepared], None]

# The owner's key is not the job's to use, and a signer that prompts would hold up every commit.
_UNSIGNED = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "commit.gpgSign", "GIT_CONFIG_VALUE_0": "false"}


def empty_on_git_error(empty: Callable[[], Any]) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """For a method that only looks: where git cannot answer, the result is `empty()`."""

    def decorate(method: Callable[P, R]) -> Callable[P, R]:
        @wraps(method)
        def look(*args: P.args, **kwargs: P.kwargs) -> R:
            try:
                return method(*args, **kwargs)
            except Refusal:
                return empty()

        return look

    return decorate


class VersionedWorkspace(Workspace):
    @property
    def git(self) -> Git:
        """Git in the folder where the job works."""
        return Git(self.path)

    @property
    def main(self) -> Git:
        """Git in the owner's checkout, where history is read and merges are made."""
        return Git(self.context.settings.path)

    def sync(self) -> None:
        """Called before history is read, for a workspace whose commits must first be fetched to `main`."""

    def git_identity(self) -> dict[str, str]:
        unsigned = {} if "GIT_CONFIG_COUNT" in self.context.settings.env else _UNSIGNED
        return {**identity_variables(self.main.identity(), self.context.committer), **unsigned}

    def launcher(self) -> Launcher:
        return Launcher(self.context, self.path, self.git_identity())

    @abstractmethod
    def own_log(self) -> list[LogEntry]:
        """The job's commits, oldest first."""

    @abstractmethod
    def spans(self) -> list[Span]:
        """The stretches of history that make up the job's diff."""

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
        """So that each patch belongs to the list of changes, and costs one call."""
        return self.spans()

    def remember(self, save: Save, state: dict[str, Any], *, branch: str = "", base_branch: str = "") -> None:
        """Stores the state on the job, and goes on with it here."""
        save(Prepared(state, branch, base_branch))
        self.context = replace(
            self.context,
            state=state,
            branch=branch or self.context.branch,
            base_branch=base_branch or self.context.base_branch,
        )

    def without_bridge_files(self, names: Iterable[str]) -> list[str]:
        settings = self.context.settings
        ours = {os.path.relpath(path, settings.path) for path in settings.bridge_files}
        return [name for name in names if name not in ours]

    def verify_inputs(self) -> None:
        if self.context.inputs:
            from repos.inputs.patterns import verify_inputs  # It imports the workspaces.

            verify_inputs(self)
