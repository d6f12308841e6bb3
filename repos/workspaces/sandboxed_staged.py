"""A staged job for which the kernel hides the repository."""

from collections.abc import Callable

from repos.sandbox import SandboxLauncher
from repos.sandbox.grants import SandboxGrants
from repos.workspaces.base import Prepared
from repos.workspaces.staged import StagedWorkspace


class SandboxedStagedWorkspace(StagedWorkspace):
    def prepare(self, save: Callable[[Prepared], None]) -> None:
        super().prepare(save)
        self.launcher().require_start()

    def launcher(self) -> SandboxLauncher:
        reach = SandboxGrants(
            writable=self.writable, read_only=self.read_only, hidden=(self.context.settings.path,)
        )
        return SandboxLauncher(self.context, self.path, super().launcher().git_identity, reach)
