"""This module holds what every access to git provides. The defaults suit a job with no sandbox."""

from functools import cached_property
from pathlib import Path

from repos.context import WorkspaceContext
from repos.git.command import Git, identity_variables
from repos.launcher import Launcher, repo_variables

# The owner's key is not the job's to use, and a signer that prompts would hold up every commit.
# Each is set to `false`, which as a program fails at once.
_UNSIGNED = (
    *("commit.gpgSign", "tag.gpgSign", "tag.forceSignAnnotated"),
    *("gpg.program", "gpg.ssh.program", "gpg.x509.program"),
)


def _unsigned_variables(repo_count: str) -> dict[str, str]:
    """Returns the variables that turn signing off, numbered after the repo's own `GIT_CONFIG_COUNT`."""
    start = int(repo_count) if repo_count.strip().isdecimal() else 0
    variables = {"GIT_CONFIG_COUNT": str(start + len(_UNSIGNED))}
    for index, key in enumerate(_UNSIGNED, start):
        variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": "false"}
    return variables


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
        return identity_variables(self.main.identity(self._owners_config), self.context.committer)

    @property
    def job_variables(self) -> dict[str, str]:
        """Returns git's variables for the job's programs: its identity, and no signing."""
        repo_count = repo_variables(self.context).get("GIT_CONFIG_COUNT", "")
        return {**self.identity, **_unsigned_variables(repo_count)}

    def launcher(self) -> Launcher:
        return Launcher(self.context, self.path, self.job_variables)
