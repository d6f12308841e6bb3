"""This module starts a job's programs, and git in the job's folder, inside the job's sandbox."""

from dataclasses import replace
from functools import cached_property

from ccbridge.core import processes
from repos.git.command import Git
from repos.sandbox import SandboxLauncher
from repos.sandbox.alternates import Alternates, GitFolders
from repos.sandbox.grants import SandboxGrants
from repos.workspaces.access.base import GitAccess


class GitSandbox:
    """Runs git inside the sandbox, because a job can write settings that git would execute."""

    def __init__(self, access: GitAccess) -> None:
        self._access = access
        self.alternates = Alternates(access.context.folder / "lent")

    @cached_property
    def folders(self) -> GitFolders:
        """Returns the git folders of the owner's checkout."""
        return GitFolders.of(self._access.main)

    def launcher(self, requested: SandboxGrants) -> SandboxLauncher:
        context = self._access.context
        requested = replace(
            requested,
            writable=(*requested.writable, *context.writable),
            read_only=(*requested.read_only, *context.read_only, self.alternates.folder),
        )
        variables = {**self._access.job_variables, "GIT_CONFIG_GLOBAL": str(self.alternates.config)}
        return SandboxLauncher(context, self._access.path, variables, requested)

    def git(self, requested: SandboxGrants) -> Git:
        launcher = self.launcher(requested)
        environment = launcher.environment()
        del environment[processes.MARK]  # The end of a Run must not kill a git that a page is waiting for.
        return Git(self._access.path, wrap=launcher.confine, environment=environment)
