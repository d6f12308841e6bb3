"""This module defines how a direct job reaches the owner's checkout and its real `.git`."""

from functools import cached_property
from pathlib import Path

from repos.git.checkout import open_checkout
from repos.git.command import Git
from repos.sandbox import SandboxLauncher
from repos.sandbox.grants import SandboxGrants
from repos.workspaces.access.base import GitAccess
from repos.workspaces.access.sandbox import GitSandbox
from repos.workspaces.state import BranchHead

# Through each of these, git outside the sandbox could be made to run something.
_DANGEROUS = (
    *("config", "config.lock", "config.worktree", "config.worktree.lock", "hooks", "commondir", "gitdir"),
    *("modules", "worktrees", "info", "objects/info", "rebase-merge", "rebase-apply"),
)


class LocalCheckout(GitAccess):
    """Lets the job commit straight to the branch. The empty steps are for a private git folder."""

    def prepare(self) -> None:
        """Makes sure that `git` can run."""

    def start_run(self, *, is_first: bool) -> BranchHead | None:
        """Returns the point after which the job's commits must be imported, or None if they need not be."""
        return None

    def import_commits(self, start: BranchHead) -> None:
        """Adds the commits made since `start` to the owner's branch."""

    def uncommitted_for_job(self, start: BranchHead, names: list[str]) -> list[str]:
        """Returns `names` without the files that the job has put in commits that could not be imported."""
        return names

    def finish_run(self, start: BranchHead) -> list[str]:
        """Imports the commits for the last time in a Run, and returns warnings for the owner."""
        return []

    def set_aside(self) -> list[Path]:
        """Returns the folders that may hold the only copy of something."""
        return []


class SandboxedCheckout(LocalCheckout):
    """Lets a sandboxed job commit to the real `.git`, with parts of it closed. It needs no mounts."""

    @cached_property
    def sandbox(self) -> GitSandbox:
        return GitSandbox(self)

    def launcher(self) -> SandboxLauncher:
        return self.sandbox.launcher(self._grants())

    def _grants(self) -> SandboxGrants:
        folders, entry = {self.sandbox.folders.own, self.sandbox.folders.common}, self.path / ".git"
        closed = [folder / name for folder in sorted(folders) for name in _DANGEROUS]
        return SandboxGrants(
            writable=(self.path, *sorted(folders)),
            read_only=(
                *closed,
                *self.sandbox.folders.object_stores()[1:],
                *([entry] if entry.is_file() else []),
            ),
        )

    @cached_property
    def git(self) -> Git:
        """Returns a sandboxed git that sees the checkout as the owner's git does."""
        folders = self.sandbox.folders
        real_git = (self.path / ".git", folders.own, folders.common, *folders.object_stores())
        git = self.sandbox.git(SandboxGrants(writable=(self.path,), read_only=real_git))
        # Git LFS writes to its store even for a status.
        elsewhere = ["-c", f"lfs.storage={self.context.scratch / 'lfs'}"]
        return Git(
            self.path,
            wrap=lambda command: git.wrap([command[0], *elsewhere, *command[1:]]),
            environment=git.environment,
        )

    def prepare(self) -> None:
        open_checkout(self.context.settings)
        self.sandbox.alternates.update(self.main, [self.sandbox.folders], self.path, self.hooks_path)
        self._make_granted_paths()
        self.launcher().require_start()

    def _make_granted_paths(self) -> None:
        """Makes the paths that `_grants` names and the checkout does not have."""
