"""What the sandboxed workspaces that lie in git have in common."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

from django.utils.translation import gettext as _

from ccbridge.core import processes
from ccbridge.core.errors import Refusal
from repos.git.command import Git, GitError
from repos.sandbox import SandboxLauncher
from repos.sandbox.alternates import Alternates, GitFolders
from repos.sandbox.grants import SandboxGrants
from repos.workspaces.versioned import VersionedWorkspace


class SandboxedVersionedWorkspace(VersionedWorkspace):
    """A job can plant settings that git would run, so `git` starts in the sandbox and only `main` outside."""

    @abstractmethod
    def reach(self) -> SandboxGrants:
        """What the job is granted for its workspace and its git."""

    def launcher(self) -> SandboxLauncher:
        return self.launcher_for(self.reach())

    @cached_property
    def git(self) -> Git:
        return self.git_in(self.launcher())

    @cached_property
    def folders(self) -> GitFolders:
        return GitFolders.of(self.main)

    @property
    def alternates(self) -> Alternates:
        return Alternates(self.context.folder / "lent")

    def launcher_for(self, reach: SandboxGrants) -> SandboxLauncher:
        reach = replace(
            reach,
            writable=(*reach.writable, *self.context.writable),
            read_only=(*reach.read_only, *self.context.read_only, self.alternates.folder),
        )
        variables = {**self.git_identity(), "GIT_CONFIG_GLOBAL": str(self.alternates.config)}
        return SandboxLauncher(self.context, self.path, variables, reach)

    def git_in(self, launcher: SandboxLauncher) -> Git:
        environment = launcher.environment()
        del environment[processes.MARK]  # The end of a Run must not cut short a page's question.
        return Git(self.path, wrap=launcher.wrap, environment=environment)


@contextmanager
def failing_as_setup() -> Iterator[None]:
    try:
        yield
    except GitError as error:
        raise Refusal("setup", error.detail) from None
    except OSError as error:
        detail = _("The workspace could not be made (%(error)s); mend that and reply to try again.")
        raise Refusal("setup", detail % {"error": error}) from None
