"""This module defines the interface between a job and the place where it works."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ccbridge.core import paths
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.phrases import gettext_noop
from repos.checkpoints import JobCheckpoints
from repos.claude_setup import permissions, plugins
from repos.context import WorkspaceContext
from repos.git.history import Commit, FileChange
from repos.launcher import Launcher, inherited_environment
from repos.policy import Rules
from repos.policy.paths import PathPolicy
from repos.settings import RepoSettings
from repos.workspaces.memory import MemoryCopies
from repos.workspaces.state import State

__all__ = ["Commit", "FileChange", "MergeReview", "Prepared", "ResetHint", "Save", "Workspace"]


@dataclass(frozen=True)
class Prepared:
    """Holds what is stored on the job and handed back in its next `WorkspaceContext`."""

    state: dict[str, Any]
    branch: str = ""
    base_branch: str = ""


Save = Callable[[Prepared], None]


@dataclass(frozen=True)
class MergeReview:
    """Describes a trial merge. If there are no obstacles, `tree` is its result."""

    obstacles: list[Refusal] = field(default_factory=list)
    head: str = ""
    base: str = ""
    tree: str = ""


@dataclass(frozen=True)
class ResetHint:
    """Describes the hard reset that would erase a job's commits, and what else would go with them."""

    command: str
    other_commits: list[Commit]
    dirty_files: list[str]


class Workspace(ABC):
    """Answers what the rest of the service asks of any job. A default is the answer of a mode that lacks it.

    Methods that only read never raise: before the first Run, or with the repo gone, their result is empty.
    """

    mergeable = False

    def __init__(self, context: WorkspaceContext) -> None:
        self.context = context
        self.warnings: list[str] = []
        """`release` adds its warnings for the owner here."""

    @classmethod
    @abstractmethod
    def choose_base(cls, settings: RepoSettings, wanted: str) -> str:
        """Returns the base branch at submit, or "" if there is none. Refuses a repo that is unusable."""

    @property
    @abstractmethod
    def path(self) -> Path:
        """Returns the folder where Claude Code works."""

    @abstractmethod
    def prepare(self, save: Save) -> None:
        """Makes or restores the workspace before every Run, and verifies the inputs before the first.

        It is safe to repeat after a crash or a failure. It calls `save` whenever the state changes.
        A refusal's code is the job's `fail_type`.
        """

    def lacks_inputs(self) -> bool:
        """Tells whether `prepare` has yet to copy the inputs in."""
        return False

    def verify_inputs(self) -> None:
        """Refuses if an input is not in the prepared workspace."""
        return

    @cached_property
    def checkpoints(self) -> JobCheckpoints:
        """Returns the checkpoints of what the job may write to outside its own folder."""
        return JobCheckpoints(self.context, self.path)

    def hand_out_files(self) -> None:
        """Gives a tick its own copies of the queue and memory files, where it needs any, for one Run."""
        if self.context.keeps_memory:
            self.take_back_files()  # A crash may have left some.
            try:
                self._show_files(MemoryCopies(self.context).hand_out())
            except OSError as error:
                detail = _(
                    "The memory file could not be copied (%(error)s); fix that, then reply to try again."
                )
                raise Refusal("setup", detail % {"error": error}) from None

    def take_back_files(self) -> None:
        """Saves what a tick has written in its copy of the memory file."""
        if not self.context.keeps_memory:
            return
        copies = MemoryCopies(self.context)
        try:
            self.warnings += copies.take_back(self._memory_copies())
            self._hide_files()
            copies.move_new_neighbours(lambda path: PathPolicy(self.rules()).is_writable(path))
        except (OSError, Refusal) as error:
            warning = _("The tick's copies of the queue and memory files could not be cleared (%(error)s).")
            self.warnings.append(warning % {"error": error})

    def _show_files(self, memory: bytes | None) -> None:
        return

    def _hide_files(self) -> None:
        return

    def _memory_copies(self) -> list[Path]:
        return []

    def after_crash(self) -> None:
        """Clears what would stop the job from going on, once all its processes have ended."""
        return

    def release(self) -> dict[str, Any]:
        """Returns the state to store once a Run and its processes have ended."""
        try:
            self.checkpoints.finish()
        except Refusal as refusal:  # The next Run, or a look at the files, tries again.
            self.warnings.append(refusal.detail)
        return dict(self.context.state)

    @abstractmethod
    def instructions(self) -> str:
        """Tells the model where it is and how its work is kept. The text changes only with the facts."""

    @property
    def lands_by_pull_request(self) -> bool:
        return self.mergeable and self.context.settings.land == "pull_request"

    @property
    def base_name(self) -> str:
        """Returns the name by which the job merges its base in."""
        return self.context.base_branch

    @property
    def base_ref(self) -> str:
        return f"refs/heads/{self.context.base_branch}"

    def on_remote(self, branch: str) -> str:
        """Returns the remote-tracking name of `branch`, or "" unless the job lands by pull request."""
        return ""

    def following(self, upstream: str) -> dict[str, Any]:
        """Returns the state in which the job has the remote-tracking branch `upstream` for its base."""
        return dict(self.context.state)

    def starting_point(self) -> str:
        """Returns a line for the log that says how to get back to where the job began."""
        return ""

    @abstractmethod
    def launcher(self) -> Launcher:
        """Returns the launcher of the job's programs, which is the sandbox's for a sandboxed job."""

    def rules(self, *, reported: Collection[Path] = ()) -> Rules:
        """Returns the policy's rules. `reported` are the files that the job's reports have listed."""
        settings, skills = self.context.settings, plugins.find_entries(self.context, self.path)
        return Rules(
            mode=self.context.mode,
            workspace=self.path,
            data_folder=paths.data_folder(),
            home=Path(inherited_environment().get("HOME") or Path.home()),
            writable=self.context.writable,
            read_only=self.context.read_only,
            allow=settings.allow,
            base_branch=self.base_name,
            web=settings.web,
            trusted_mcp=settings.trust_repo_settings,
            mcp_servers=settings.mcp_servers,
            skill_folders=plugins.readable_folders(self.context, self.path, skills),
            deny=permissions.deny_rules(self.context, self.path),
            repo_allow=permissions.allow_rules(self.context, self.path),
            memory_file=settings.memory_file if self.context.keeps_memory else None,
            git_names=self.git_names,
            unprotected=tuple(map(self.checkpoints.base.joinpath, self.checkpoints.unprotected())),
            made_by_job=self.checkpoints.made,
        )

    def git_names(self, cwd: str, arguments: Sequence[str]) -> list[str]:
        """Returns the names that a git command lists in the folder `cwd`, or none if it fails."""
        return []

    # History and results

    def head(self) -> str | None:
        return None

    def commits(self) -> list[Commit]:
        """Returns the commits of all the job's Runs, oldest first, also after a merge."""
        return []

    def uncommitted(self) -> list[str]:
        """Returns the job's uncommitted files, never the owner's."""
        return []

    def left_to_commit(self) -> list[str]:
        """Returns the uncommitted files that the model is asked to commit before it stops."""
        return self.uncommitted()

    def commit_advice(self) -> str:
        """Tells the model what to do about `left_to_commit`."""
        return gettext_noop("Commit them, or remove them.")

    def has_unmerged_commits(self) -> bool:
        return False

    def has_work_to_check(self) -> bool:
        """Tells whether the repo's `check` applies to the present head."""
        return False

    def changes(self) -> list[FileChange]:
        """Returns the files that the job's commits changed, also after a merge."""
        return []

    def patch(self, change: FileChange) -> str:
        return ""

    def outputs(self) -> list[str]:
        """Returns the files that are artifacts without being listed, relative to `path`."""
        return []

    def result_file(self) -> bytes | None:
        """Returns the `result.json` that this Run wrote."""
        return None

    # Merging and reverting

    def queue_files(self) -> list[str]:
        """Returns the human queue's files in the checkout, which no merge or revert may change."""
        settings = self.context.settings
        files = (settings.human_queue, settings.rejected_requests)
        return [str(file.relative_to(settings.path)) for file in files if settings.path in file.parents]

    def review_merge(self) -> MergeReview:
        detail = _("Only a worktree job has a branch to merge; close this one to accept its result.")
        return MergeReview([Refusal("not_mergeable", detail)])

    def after_merge(self, commit: str) -> dict[str, Any]:
        """Returns the state to store once the merge `commit` is on the base."""
        return dict(self.context.state)

    def revertible(self, merges: Sequence[str]) -> list[str]:
        """Returns the commits that a revert would undo, oldest first, given the unreverted `merges`."""
        return []

    def owners_committed(self) -> list[str]:
        """Returns the owner's files that the job committed, which a revert must leave on disk."""
        return []

    def require_whole_revert(self) -> None:
        """Refuses if a revert could undo only some of the job's commits."""
        return

    def after_revert(self, undone: Sequence[str]) -> dict[str, Any]:
        """Returns the state to store once those commits are undone."""
        return dict(self.context.state)

    def was_reverted(self) -> bool:
        """Tells whether `after_revert` has marked any commit as undone."""
        return False

    def reset_hint(self) -> ResetHint | None:
        return None

    # Cleaning up

    def removable(self) -> Path | None:
        """Returns the folder that `remove` would delete, if it is there."""
        return None

    def reasons_to_keep(self) -> list[str]:
        """Returns phrases for what would be lost with that folder. Refuses if it cannot tell."""
        return []

    def set_aside(self) -> list[Path]:
        """Returns the job's other folders that may hold the only copy of something."""
        return []

    def remove(self) -> None:
        """Deletes the removable folder. The next `prepare` makes it again."""
        raise NotImplementedError

    # For the mode classes

    def _dump(self, state: State) -> dict[str, Any]:
        """Returns the JSON to store, keeping any key that a later release has added."""
        return {**self.context.state, **state.dump()}

    def _store(self, save: Save, prepared: Prepared) -> None:
        """Stores the state on the job, and goes on with it here."""
        save(prepared)
        base_branch = prepared.base_branch or self.context.base_branch
        self.context = replace(self.context, state=prepared.state, base_branch=base_branch)
