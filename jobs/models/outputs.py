"""Hands the files in a job's `out/` to the staged jobs that depend on it."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from artifacts.problems import Unservable
from ccbridge.core.machines import calls, files
from ccbridge.core.nofollow import open_regular
from repos.context import DependencyFile
from repos.inputs.staging import write_copy
from repos.models import Mode
from repos.workspaces.staged import out_files

if TYPE_CHECKING:
    from artifacts.models import Artifact
    from jobs.models.job import Job


def dependency_files(job: "Job") -> list[DependencyFile]:
    return [
        DependencyFile(other.pk, name, partial(copy_output, other, name))
        for other in job.depends_on.select_related("repo").order_by("pk")
        for name in list_outputs(other)
    ]


@calls.on_machine(lambda job: job.machine)
def list_outputs(job: "Job") -> list[str]:
    """Returns the names of the files within the job's `out/`.

    In a repository that folder holds the work of others too, so only the job's artifacts count there.
    """
    if job.mode == Mode.STAGED:
        return out_files(job.workspace().path)
    return sorted(name for name, artifact in _artifacts_in_out(job).items() if not artifact.current_problem())


def copy_output(job: "Job", name: str, target: Path) -> None:
    """Copies a file that `list_outputs` has named, or raises OSError or a refusal."""
    if not job.is_here:
        files.download(job.machine, {"kind": "output", "job_id": job.pk, "name": name}, target)
        return
    with open_output(job, name) as original:
        write_copy(original, target)


def open_output(job: "Job", name: str) -> BinaryIO:
    if Path(name).is_absolute() or ".." in Path(name).parts:
        raise FileNotFoundError(name)
    if job.mode == Mode.STAGED:
        return open_regular(job.workspace().path, Path("out", name))
    try:
        return _artifacts_in_out(job)[name].open()
    except (KeyError, Unservable) as error:
        raise FileNotFoundError(f"out/{name}") from error


def _artifacts_in_out(job: "Job") -> dict[str, "Artifact"]:
    """Returns the latest take of each."""
    out = job.workspace().path.resolve() / "out"
    sources = ((Path(each.source), each) for each in job.artifacts.filter(problem=""))
    return {str(source.relative_to(out)): each for source, each in sources if out in source.parents}
