"""Reads and searches what a repo tracks, on its base branch or on a job's branch."""

from django.utils.translation import gettext as _

from ccbridge.core.actors import Actor
from ccbridge.core.errors import Refusal, not_found
from ccbridge.core.machines import calls
from jobs.lifecycle import get_job
from jobs.models import Job
from repos.git import files, search
from repos.git.checkout import open_checkout
from repos.models import Mode, Repo
from repos.secrets import Mask
from repos.settings import repo_named, settings_of

_on_checkouts_machine = calls.on_machine(lambda repo, job, *_rest: (job or repo).machine)


def read_repo_file(*, repo: str, path: str = "", job: int | None = None, by: Actor) -> files.RepoFile:
    by.require("read")
    row = repo_named(repo)
    return read_in_checkout(row, _job_in(row, job), path)


def search_repo(
    *, repo: str, q: str, glob: str = "", job: int | None = None, limit: int, offset: int = 0, by: Actor
) -> search.Matches:
    by.require("read")
    row = repo_named(repo)
    return search_checkout(row, _job_in(row, job), q, glob, limit, offset)


@_on_checkouts_machine
def read_in_checkout(repo: Repo, job: Job | None, path: str) -> files.RepoFile:
    return files.read_file(_revision(repo, job), path)


@_on_checkouts_machine
def search_checkout(
    repo: Repo, job: Job | None, q: str, glob: str, limit: int, offset: int
) -> search.Matches:
    mask = Mask(settings_of(repo))
    return search.search(_revision(repo, job), q, glob=glob, limit=limit, offset=offset, mask=mask)


def _job_in(repo: Repo, job_id: int | None) -> Job | None:
    if job_id is None:
        return None
    if (job := get_job(job_id)).repo_id != repo.pk:
        detail = _("Job %(id)s belongs to the repo %(repo)s; name that one.")
        raise not_found(detail % {"id": job.pk, "repo": job.repo.name})
    if job.mode == Mode.STAGED:
        raise Refusal("no_branch", _("A staged job has no branch; read its artifacts instead."))
    return job


def _revision(repo: Repo, job: Job | None) -> files.Revision:
    if job is None:
        return files.base_revision(settings_of(repo))
    git = open_checkout(settings_of(repo))
    if not (head := job.workspace().head()):
        detail = _("Job %(id)s has not started, or its branch is gone; read the base branch instead.")
        raise Refusal("no_branch", detail % {"id": job.pk})
    # A direct job works on whichever branch is checked out.
    branch = job.branch if job.mode == Mode.WORKTREE else git.current_branch()
    return files.Revision(git, branch or "HEAD", head)
