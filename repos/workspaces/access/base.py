"""This module holds what every access to git provides. The defaults suit a job with no sandbox."""

from functools import cached_property
from pathlib import Path

from repos.context import WorkspaceContext
from repos.git.command import Git, identity_variables
from repos.launcher import Launcher

# The owner's key is not the job's to use, and a signer that prompts would hold up every commit.
_UNSIGNED = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "commit.gpgSign", "GIT_CONFIG_VALUE_0": "false"}


class GitAccess:
    def __init__(self, context: WorkspaceContext, path: Path) -> None:
        self.context = context
        self.path = path
        self.main = Git(context.settings.path, trusted=not context.sandboxed)
        """This git runs in the owner's checkout, where history is read and merges are made."""

    @cached_property
    def git(self) -> Git:
        """Returns git in the folder where the job works."""
        return Git(self.path, trusted=True)

    @cached_property
    def _owners_config(self) -> dict[str, str]:
        return self.main.config(r"^(user\.(name|email)|core\.hookspath)$")

    @property
    def hooks_path(self) -> str:
        """Returns the owner's `core.hooksPath`, or "" if it is not set."""
        return self._owners_config.get("core.hookspath", "")

    @cached_property
    def identity(self) -> dict[str, str]:
        """Returns the variables that make the owner the author of a commit, and the job its committer."""
        unsigned = {} if "GIT_CONFIG_COUNT" in self.context.settings.env else _UNSIGNED
        return {
            **identity_variables(self.main.identity(self._owners_config), self.context.committer),
            **unsigned,
        }

    def launcher(self) -> Launcher:
        return Launcher(self.context, self.path, self.identity)
