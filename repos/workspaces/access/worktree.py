"""This module defines how a worktree job reaches git, and implements it with `git worktree`."""

from abc import ABCMeta, abstractmethod

from repos.workspaces import provisioning
from repos.workspaces.access.base import GitAccess


class WorktreeAccess(GitAccess, metaclass=ABCMeta):
    """Makes and removes the job's folder. The empty steps are for a folder with a repository of its own."""

    @property
    def checkout_seconds(self) -> float:
        return max(600, self.context.settings.bash_max_minutes * 60)

    @abstractmethod
    def add_folder(self, branch: str, base: str) -> None:
        """Checks out `branch`, which exists in `main`, at `path`."""

    @abstractmethod
    def repair_folder(self) -> None:
        """Links the folder to the repository again, after either has moved."""

    @abstractmethod
    def remove_folder(self) -> None:
        """Deletes the folder, and what `main` has recorded about it."""

    def before_prepare(self) -> None:
        """Makes sure that `git` can run."""

    def after_prepare(self, branch: str, base: str) -> None:
        """Updates the folder's repository from `main`."""

    def require_available(self) -> None:
        """Refuses if the job's commits cannot be read at present."""

    def import_commits(self, branch: str, base: str) -> None:
        """Updates `branch` in `main` from the folder's repository."""

    def has_other_commits(self, base: str) -> bool:
        """Tells whether removing the folder would lose commits that are not on the job's branch."""
        return False


class LinkedWorktree(WorktreeAccess):
    def add_folder(self, branch: str, base: str) -> None:
        self.main.run("worktree", "add", "--quiet", str(self.path), branch, seconds=self.checkout_seconds)
        provisioning.add_submodules(self.git, self.context.settings.path, self.checkout_seconds)

    def repair_folder(self) -> None:
        self.main.attempt("worktree", "repair", str(self.path))

    def remove_folder(self) -> None:
        provisioning.delete_folder(self.path)
        # Not `worktree prune`, which would also forget the owner's worktrees on an unplugged disk.
        self.main.attempt("worktree", "remove", "--force", "--force", str(self.path))
