"""Measures the free space on the disks that jobs write to."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ccbridge.core import paths
from repos.models import Repo
from repos.settings import load_defaults, settings_of

LOW_BYTES = 10**9


@dataclass(frozen=True)
class Disk:
    device: int
    folder: Path
    free: int

    @property
    def is_low(self) -> bool:
        return self.free < LOW_BYTES

    @property
    def free_text(self) -> str:
        return f"{self.free / 10**9:.1f} GB"


def disks_in_use() -> list[Disk]:
    """Returns each disk once, named by the first folder found on it."""
    defaults = load_defaults()
    repos = [settings_of(repo, defaults) for repo in Repo.objects.here()]
    disks: dict[int, Disk] = {}
    for folder in (paths.data_folder(), *(path for repo in repos for path in (repo.path, *repo.extra_paths))):
        with suppress(OSError):  # A missing folder is for `doctor` to name.
            if (device := folder.stat().st_dev) not in disks:
                disks[device] = Disk(device, folder, shutil.disk_usage(folder).free)
    return list(disks.values())
