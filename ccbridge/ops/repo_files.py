"""Lists the queue, rejected and memory files of this machine's repos, for backup and restore."""

from dataclasses import dataclass
from pathlib import Path

from ccbridge.core import paths
from ccbridge.ops.identity import own_rows
from repos.config.path_checks import real
from repos.models import Repo, RepoDefaults
from repos.settings import settings_of

_NAMES = ("human-queue.md", "human-requests-rejected.md", "memory.md")


@dataclass(frozen=True)
class BackedUpFile:
    member: str
    """Names the file in a backup, wherever the data folder or the checkout is."""
    path: Path
    root: Path
    """The root is the data folder's `repos`, the checkout, or else the file's own folder."""

    @property
    def is_in_place(self) -> bool:
        """Says whether the root exists and no link, which a job could have planted, leads out of it."""
        return self.root.is_dir() and real(self.path).is_relative_to(real(self.root))


def repo_files() -> list[BackedUpFile]:
    # Only these columns, since the schema may be behind the code.
    columns = ("human_queue", "memory_file")
    defaults = RepoDefaults(**RepoDefaults.objects.values(*columns).first() or {})
    files = []
    for row in Repo.objects.filter(own_rows(Repo)).values("name", "path", *columns):
        settings = settings_of(Repo(**row), defaults)
        for name, path in zip(_NAMES, settings.bridge_files, strict=True):
            root = next(filter(path.is_relative_to, (paths.folder("repos"), settings.path)), path.parent)
            files.append(BackedUpFile(f"repos/{settings.name}/{name}", path, root))
    return files
