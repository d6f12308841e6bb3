"""Reaches the queue and memory files without following a link that a job could have planted."""

from pathlib import Path

from ccbridge.core import paths
from repos.settings import RepoSettings


def split_at_trusted_root(settings: RepoSettings, path: Path) -> tuple[Path, Path]:
    """Returns a trusted folder and the file's path within it, where a job could have planted a link."""
    for root in (settings.path, *settings.extra_paths):
        if path.is_relative_to(root) and path != root:
            return root, path.relative_to(root)
    return path.parent, Path(path.name)


def make_folder(settings: RepoSettings, path: Path) -> None:
    """Makes the folders above a file, but never a checkout or a disk that has gone."""
    if path.is_relative_to(paths.data_folder()):
        path.parent.mkdir(parents=True, exist_ok=True)
    folder, relative = split_at_trusted_root(settings, path)
    for name in relative.parts[:-1]:
        if (folder := folder / name).is_symlink():
            raise OSError(0, "a folder above it is a link")
        folder.mkdir(exist_ok=True)
