"""Copies the jobs' files from the data folder in which a restored backup was made, if that is still there."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from artifacts.models import Artifact
from ccbridge.core import paths
from ccbridge.ops.identity import own_rows
from jobs.models import Job
from repos.git.worktree_links import recorded_path

_FOLDERS = ("jobs", "artifacts", "attachments", "checkpoints")


def copy_from_earlier_folders() -> Iterator[str]:
    """Copies what this data folder lacks, changes nothing in the other, and yields lines for the owner."""
    for earlier in sorted(_earlier_folders()):
        try:
            entries = [entry for name in _FOLDERS for entry in sorted(earlier.glob(f"{name}/*"))]
            if [entry for entry in entries if _copy(entry, paths.folder(entry.parent.name) / entry.name)]:
                yield f"Copied the jobs' folders and kept copies from {earlier}."
        except OSError as error:
            yield f"Not all of {earlier} was copied ({str(error)[:300]}); fix that and restore again."


def _earlier_folders() -> set[Path]:
    """Returns the other data folders that the jobs' artifacts and worktrees name."""
    # Only these columns, since the schema may be behind the code.
    jobs, names = Job.objects.filter(own_rows(Job)), set()
    sources = Artifact.objects.filter(job__in=jobs.values("pk")).values_list("source", flat=True)
    seen = [Path(source) for source in sources]
    for pk, key, checkout in jobs.values_list("pk", "key", "repo__path"):
        names.add(name := f"{pk}-{key[:8]}")
        seen += filter(None, [recorded_path(Path(checkout), paths.data_folder() / "jobs" / name / "work")])
    folders = {each for path in seen for each in path.parents if each.name in names}
    return {each.parent.parent for each in folders if each.parent.name == "jobs"} - {
        paths.data_folder().resolve()
    }


def _copy(source: Path, target: Path) -> bool:
    """Copies a file or folder whole or not at all, unless the target exists."""
    if os.path.lexists(target):
        return False
    with tempfile.TemporaryDirectory(dir=paths.folder("backups"), prefix=".draft-") as folder:
        draft = Path(folder, "copy")
        if source.is_dir():
            shutil.copytree(source, draft, symlinks=True, copy_function=_copy_regular)
        else:
            shutil.copy2(source, draft)
        draft.rename(target)
    return True


def _copy_regular(source: str, target: str) -> None:
    if Path(source).is_file():  # A scratch folder may hold sockets and pipes.
        shutil.copy2(source, target)
