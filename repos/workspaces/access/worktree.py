"""This module defines how a worktree job reaches git, and implements it with `git worktree`."""

from abc import ABCMeta, abstractmethod
from contextlib import suppress
from pathlib import Path

from repos.git import worktree_links
from repos.git.command import Git
from repos.workspaces import provisioning
from repos.workspaces.access.base import GitAccess


class WorktreeAccess(GitAccess, metaclass=ABCMeta):
    """Makes and removes the job's folder. The empty steps are for a folder with a repository of its own.

    Each `base` is the full name of a ref.
    """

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

    def is_linked(self) -> bool:
        """Tells, without running git, whether commits made in the folder would reach `main`."""
        return True

    def move_folder(self, target: Path) -> None:
        """Moves the folder out of the way, with all that it holds."""
        self.path.rename(target)

    def before_prepare(self) -> None:
        """Makes sure that `git` can run."""

    def after_prepare(self, branch: str, base: str) -> None:
        """Updates the folder's repository from `main`."""

    def require_available(self) -> None:
        """Refuses if the job's commits cannot be read at present."""

    def import_commits(self, branch: str, base: str) -> None:
        """Updates `branch` in `main` from the folder's repository."""

    def remove_git_locks(self, branch: str) -> None:
        """Removes what a killed git has locked of the job's own."""

    def has_other_commits(self, base: str) -> bool:
        """Tells whether removing the folder would lose commits that are not on the job's branch."""
        return False


class LinkedWorktree(WorktreeAccess):
    def add_folder(self, branch: str, base: str) -> None:
        keys = worktree_links.git_crypt_keys(self.main.path)
        add = ("worktree", "add", "--quiet", *(["--no-checkout"] if keys else []), str(self.path), branch)
        if not (output := self.main.attempt(*add, seconds=self.checkout_seconds)).ok:
            earlier = worktree_links.recorded_path(self.main.path, self.path)
            if not earlier or earlier == self.path.resolve():
                raise self.main.failure(output)
            # The job's folder in another data folder has the branch. Its files and its record stay.
            _detach(Git(earlier))
            self.main.run(*add, "--force", seconds=self.checkout_seconds)
        if keys:
            worktree_links.copy_git_crypt_keys(keys, self.path)
            self.git.run("read-tree", "--reset", "-u", "HEAD", seconds=self.checkout_seconds)
        provisioning.add_submodules(self.git, self.context.settings.path, self.checkout_seconds)

    def is_linked(self) -> bool:
        return worktree_links.is_linked(self.main.path, self.path)

    def remove_git_locks(self, branch: str) -> None:
        for file in worktree_links.lock_files(self.main.path, self.path, branch):
            file.unlink(missing_ok=True)

    def repair_folder(self) -> None:
        if not self.is_linked():
            worktree_links.relink(self.main, self.path)

    def import_commits(self, branch: str, base: str) -> None:
        """Mends the links after a move, since a merge or a cleanup may come before any reply."""
        with suppress(OSError):
            if (self.path / ".git").is_file():
                self.repair_folder()

    def move_folder(self, target: Path) -> None:
        was_linked = self.is_linked()
        super().move_folder(target)
        if was_linked:
            self.main.attempt("worktree", "repair", str(target))
            _detach(Git(target))

    def remove_folder(self) -> None:
        provisioning.delete_folder(self.path)
        # Not `worktree prune`, which would also forget the owner's worktrees on an unplugged disk.
        self.main.attempt("worktree", "remove", "--force", "--force", str(self.path))


def _detach(git: Git) -> None:
    """Frees the checkout's branch, and touches none of its files."""
    git.attempt("update-ref", "--no-deref", "HEAD", "HEAD")
