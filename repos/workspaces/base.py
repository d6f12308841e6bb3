"""The interface between a job and the place where it works."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from ccbridge.core import paths
from ccbridge.core.errors import Refusal
from repos.context import WorkspaceContext
from repos.git.history import Commit, FileChange
from repos.launcher import Launcher, inherited_environment
from repos.policy import Rules
from repos.settings import RepoSettings

__all__ = ["Commit", "FileChange", "MergeReview", "Prepared", "ResetHint", "Workspace"]


@dataclass(frozen=True)
class Prepared:
    """Stored on the job, and handed back in its next `WorkspaceContext`."""

    state: dict[str, Any]
    branch: str = ""
    base_branch: str = ""


@dataclass(frozen=True)
class MergeReview:
    """What git has to say about a merge. Without obstacles, `tree` is its result."""

    obstacles: list[Refusal] = field(default_factory=list)
    head: str = ""
    base: str = ""
    tree: str = ""


@dataclass(frozen=True)
class ResetHint:
    """The hard reset that would erase a job's commits, and what else would go with them."""

    command: str
    other_commits: list[Commit]
    dirty_files: list[str]


class Workspace(ABC):
    """The methods that only look never raise: before the first Run, or with the repo gone, they are empty."""

    exclusive = False
    """Whether the job works in the owner's checkout, so that one may run there at a time."""
    mergeable = False

    def __init__(self, context: WorkspaceContext) -> None:
        self.context = context
        self.warnings: list[str] = []
        """What `release` has to tell the owner."""

    @classmethod
    @abstractmethod
    def choose_base(cls, settings: RepoSettings, wanted: str) -> str:
        """At submit: the base branch, or "" where there is none. Refuses a repo that cannot take the job."""

    @property
    @abstractmethod
    def path(self) -> Path:
        """Where Claude Code works."""

    @abstractmethod
    def prepare(self, save: Callable[[Prepared], None]) -> None:
        """Before every Run: makes or restores the workspace, and verifies the inputs on the first.

        Safe to repeat after a crash or a failure. Calls `save` whenever there is something to remember.
        A refusal's code is the job's `fail_type`.
        """

    def release(self) -> dict[str, Any]:
        """After every Run, once its processes have ended: the state to store."""
        return dict(self.context.state)

    @abstractmethod
    def instructions(self) -> str:
        """Tells the model where it is and how its work is kept. The same text while nothing has changed."""

    def starting_point(self) -> str:
        """For the log, after the first `prepare`: how to get back to where the job began."""
        return ""

    def launcher(self) -> Launcher:
        return Launcher(self.context, self.path, {})

    def rules(self, *, reported: Collection[Path] = ()) -> Rules:
        """For the command policy. `reported` are the files that the job's reports have listed."""
        settings = self.context.settings
        return Rules(
            mode=self.context.mode,
            workspace=self.path,
            data_folder=paths.data_folder(),
            home=Path(inherited_environment().get("HOME") or Path.home()),
            writable=self.context.writable,
            read_only=self.context.read_only,
            allow=settings.allow,
            base_branch=self.context.base_branch,
            web=settings.web,
            trusted_mcp=settings.trust_repo_settings,
        )

    def head(self) -> str | None:
        return None

    def commits(self) -> list[Commit]:
        """Those of all the job's Runs, oldest first, also after a merge."""
        return []

    def uncommitted(self) -> list[str]:
        """The job's own, never the owner's."""
        return []

    def left_to_commit(self) -> list[str]:
        """The uncommitted files that the model is sent back for."""
        return self.uncommitted()

    def has_unmerged_commits(self) -> bool:
        return False

    def has_work_to_check(self) -> bool:
        """Whether the repo's `check` applies to the present head."""
        return False

    def changes(self) -> list[FileChange]:
        """The files that the job's commits changed, also after a merge."""
        return []

    def patch(self, change: FileChange) -> str:
        return ""

    def outputs(self) -> list[str]:
        """Files that are artifacts without being listed, relative to `path`."""
        return []

    def result_file(self) -> bytes | None:
        """The `result.json` that this Run wrote."""
        return None

    def queue_files(self) -> list[str]:
        """Those in the checkout. They hold the owner's answers, so no merge or revert changes them."""
        settings = self.context.settings
        files = (settings.human_queue, settings.rejected_requests)
        return [str(file.relative_to(settings.path)) for file in files if settings.path in file.parents]

    def review_merge(self) -> MergeReview:
        detail = _("Only a worktree job has a branch to merge; close this one to accept its result.")
        return MergeReview([Refusal("not_mergeable", detail)])

    def after_merge(self, commit: str) -> dict[str, Any]:
        """The state to store once the merge `commit` is on the base."""
        return dict(self.context.state)

    def revertible(self, merges: Sequence[str]) -> list[str]:
        """What a revert would undo on the base, oldest first. `merges` are the job's unreverted ones."""
        return []

    def after_revert(self, undone: Sequence[str]) -> dict[str, Any]:
        """The state to store once those commits are undone."""
        return dict(self.context.state)

    def was_reverted(self) -> bool:
        """Whether `after_revert` has marked any commit as undone."""
        return False

    def reset_hint(self) -> ResetHint | None:
        return None

    def removable(self) -> Path | None:
        """The folder that `remove` would delete, if it is there."""
        return None

    def reasons_to_keep(self) -> list[str]:
        """What would be lost with that folder, as phrases. Refuses where it cannot tell."""
        return []

    def set_aside(self) -> list[Path]:
        """Earlier folders of the job's that could not be restored, and so were renamed."""
        return []

    def remove(self) -> None:
        """Deletes that folder. The next `prepare` brings it back."""
        raise NotImplementedError
