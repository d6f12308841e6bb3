"""A temporary clone holds one commit for a check, and leaves no trace in the owner's repository."""

from functools import cached_property

from repos.git.checkout import open_checkout
from repos.git.command import Git
from repos.launcher import Launcher
from repos.sandbox.alternates import copy_refs
from repos.workspaces.access.base import GitAccess
from repos.workspaces.access.shared_clone import SharedClone

_BRANCH = "cc-bridge-merge"


class TemporaryClone(SharedClone):
    """Is a clone without the sandbox too: in a linked worktree, `setup` could install hooks for the owner."""

    # Nothing is committed here, and `pre-commit install` refuses under a `core.hooksPath`.
    borrows_hooks = False

    def launcher(self) -> Launcher:  # type: ignore[override]
        return super().launcher() if self.context.sandboxed else GitAccess.launcher(self)

    @cached_property
    def git(self) -> Git:
        return self.sandbox.git(self._grants()) if self.context.sandboxed else Git(self.path)

    def make(self, commit: str, base: str) -> None:
        """Checks out `commit`, with the base branch at the commit `base`."""
        open_checkout(self.context.settings)
        self.context.scratch.mkdir(parents=True)
        self._update_alternates()
        if self.context.sandboxed:
            self.require_available()
        self.main.run(*self._init, f"--initial-branch={_BRANCH}", str(self.path))
        if not self.context.sandboxed:
            self.git.run("config", "include.path", str(self.sandbox.alternates.config))
        copy_refs(self.main, self.git, "refs/tags", *([] if self.context.sandboxed else ["refs/remotes"]))
        self.git.run("update-ref", f"refs/heads/{self.context.base_branch}", base)
        self._check_out(self.git, "-B", _BRANCH, commit)
