"""This module holds what a workspace and its launcher know about their job."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ccbridge.core import paths
from repos.settings import RepoSettings


@dataclass(frozen=True)
class DependencyFile:
    """Stands for a file in the `out/` of a job that this one depends on."""

    job_id: int
    name: str
    copy_to: Callable[[Path], None]


@dataclass(frozen=True, kw_only=True)
class WorkspaceContext:
    job_id: int
    key: str
    """It names the job's folder and marks its processes. It is random, as ids repeat after a restore."""
    mode: str
    sandboxed: bool
    settings: RepoSettings
    base_branch: str = ""
    inputs: tuple[str, ...] = ()
    inputs_changed: bool = False
    """It is true if a reply has given `inputs` since they were last looked for."""
    dependency_files: Callable[[], Sequence[DependencyFile]] = field(default=tuple, compare=False)
    keeps_memory: bool = False
    """It is true for a routine's job, which may rewrite the repo's `memory_file`."""
    state: Mapping[str, Any] = field(default_factory=dict)
    """It is what `prepare` or `release` last stored, and is empty before the first Run."""

    @property
    def folder(self) -> Path:
        """Returns the folder that holds the others. The job itself may not write here."""
        return paths.data_folder() / "jobs" / f"{self.job_id}-{self.key[:8]}"

    @property
    def scratch(self) -> Path:
        return self.folder / "scratch"

    @property
    def own_home(self) -> Path:
        """Returns the folder that stores what a sandboxed job writes under `~`."""
        return self.folder / "home"

    @property
    def attachments(self) -> Path:
        return self.folder / "attachments"

    @property
    def memory_at_start(self) -> Path:
        """Returns the file that holds the memory as a tick's Run found it, for as long as that lasts."""
        return self.folder / "memory-at-start"

    @property
    def memory_mount(self) -> Path:
        """Returns the folder that a sandboxed tick sees in the place of the memory file's."""
        return self.folder / "memory-folder"

    @property
    def unsaved_memory(self) -> Path:
        return self.folder / "unsaved-memory.md"

    @property
    def writable(self) -> tuple[Path, ...]:
        """Returns the paths that the job may write to, apart from the workspace itself."""
        memory = [self.settings.memory_file] if self.keeps_memory else []
        return (self.scratch, *self.settings.extra_paths, *memory)

    @property
    def read_only(self) -> tuple[Path, ...]:
        settings = self.settings
        return (self.attachments, *settings.read_only_paths, settings.human_queue, settings.rejected_requests)

    @property
    def committer(self) -> tuple[str, str]:
        """Returns the name and address that tell this job's commits from anyone else's."""
        return f"cc-bridge job {self.job_id}", f"job-{self.job_id}-{self.key[:8]}@cc-bridge.invalid"
