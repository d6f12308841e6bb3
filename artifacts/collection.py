"""Turns the paths that a report lists into Artifact rows and stored copies."""

import os
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from artifacts import previews, problems, store
from artifacts.kinds import ArtifactKind, kind_of
from artifacts.models import Artifact
from artifacts.problems import Unservable
from artifacts.roots import MAX_PATH_LENGTH, Roots
from artifacts.safe_open import fingerprint, open_without_links
from ccbridge.core import tasks
from ccbridge.core.text import shorten, storable
from repos.workspaces import Workspace

if TYPE_CHECKING:
    from jobs.models import Run

MAX_PER_RUN = 200


def collect_artifacts(workspace: Workspace, listed: Iterable[str]) -> list[Artifact]:
    """Returns an unsaved Artifact for each listed file. It copies files, so call it outside a transaction."""
    roots = Roots(workspace)
    artifacts = _distinct(roots, listed)
    for artifact in artifacts[:MAX_PER_RUN]:
        try:
            _save_copy(artifact, roots.resolve(artifact.path))
        except Unservable as refusal:
            artifact.problem = refusal.problem
    for artifact in artifacts[MAX_PER_RUN:]:
        artifact.problem = problems.TOO_MANY
    return artifacts


def record_artifacts(
    run: "Run", artifacts: Sequence[Artifact], notes: Mapping[str, str] | None = None
) -> None:
    """Saves what `collect_artifacts` returned, in the transaction that ends the Run."""
    for artifact in artifacts:
        artifact.run, artifact.job_id = run, run.job_id
        artifact.note = (notes or {}).get(artifact.path, "")
    Artifact.objects.bulk_create(artifacts)
    if any(artifact.preview_tries_left for artifact in artifacts) and previews.any_preview_due():
        tasks.wake(previews.make_previews)


def missing_artifacts(workspace: Workspace, listed: Iterable[str]) -> list[str]:
    """Returns the listed paths that do not exist."""
    roots = Roots(workspace)
    names = [artifact.path for artifact in _distinct(roots, listed)[:MAX_PER_RUN]]
    if workspace.context.sandboxed:
        # The answer goes to the model, which must not learn what exists outside its sandbox.
        names = [name for name in names if not _problem(roots, name)]
    return [name for name in names if not roots.exists(name)]


def scratch_artifacts(workspace: Workspace, listed: Iterable[str]) -> list[str]:
    """Returns the listed paths that lie in the scratch folder, which is not served."""
    roots = Roots(workspace)
    names = [artifact.path for artifact in _distinct(roots, listed)[:MAX_PER_RUN]]
    return [name for name in names if _problem(roots, name) == problems.IN_SCRATCH]


def file_test(workspace: Workspace) -> Callable[[str], bool]:
    """Returns a test for whether a name is a file in the job's folders. It looks nowhere else."""
    roots = Roots(workspace)

    def is_file(name: str) -> bool:
        try:
            return os.path.isfile(roots.resolve(name))  # noqa: PTH113 (never raises)
        except Unservable:
            return False

    return is_file


def latest_artifacts(job_id: int) -> list[Artifact]:
    """Returns the latest artifact for each path, oldest first."""
    latest = {row.location or row.path: row for row in Artifact.objects.filter(job_id=job_id)}
    return sorted(latest.values(), key=lambda artifact: artifact.pk)


def remove_orphaned_copies(*, dry_run: bool = False) -> list[Path]:
    """Removes the copies and previews that no row refers to, and returns where they were."""
    orphans = store.find_orphans(set(Artifact.objects.values_list("take", flat=True)))
    for path in [] if dry_run else orphans:
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)
    return orphans


def _distinct(roots: Roots, listed: Iterable[str]) -> list[Artifact]:
    """Returns one Artifact per path, however it is spelled. One past the limit stands for all the rest."""
    found: dict[str, Artifact] = {}
    for written in listed:
        path = storable(shorten(written, MAX_PATH_LENGTH))
        location = storable(roots.location(path))
        found.setdefault(location, Artifact(path=path, location=location, kind=kind_of(path)))
        if len(found) > MAX_PER_RUN:
            break
    return list(found.values())


def _save_copy(artifact: Artifact, source: Path) -> None:
    with open_without_links(source) as file:
        artifact.source = storable(str(source))
        artifact.size = os.fstat(file.fileno()).st_size
        artifact.fingerprint = fingerprint(file)
        artifact.take = store.save_copy(file, source)
    if artifact.kind in (ArtifactKind.AUDIO, ArtifactKind.VIDEO):
        artifact.preview_tries_left = previews.TRIES


def _problem(roots: Roots, listed: str) -> str | None:
    try:
        roots.resolve(listed)
    except Unservable as refusal:
        return refusal.problem
    return None
