"""Opens a job's pull request, or brings it up to date."""

from django.db import transaction

from ccbridge.core.actors import Actor
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.language import in_owners_language
from ccbridge.core.machines import calls
from ccbridge.core.text import shorten
from ccbridge.core.tokens import digest
from jobs import lifecycle
from jobs.merging.pull_requests import polling, updating
from jobs.merging.pull_requests.connection import Connection, pull_request_lock
from jobs.merging.review import not_at_rest, require_head
from jobs.models import EventKind, Job, PullRequest
from jobs.routing import on_jobs_machine
from repos.git.pushing import push_commit


@on_jobs_machine
def open_pull_request(*, job_id: int, expect_head: str | None = None, by: Actor) -> Job:
    by.require("merge")
    with pull_request_lock(job_id):
        job = lifecycle.get_job(job_id)
        _require_ready(job)
        if pull := job.pull_requests.filter(due_at__isnull=False).last():
            require_head(job.workspace().head() or "", expect_head)
            polling.poll(pull)
        if pull and pull.is_open:
            updating.reviewed_head(lifecycle.get_job(job_id))  # It raises what kept the poll from pushing.
        elif not (pull and pull.state == PullRequest.State.MERGED):
            _open(job, expect_head, by)
    return lifecycle.get_job(job_id)


def _require_ready(job: Job) -> None:
    if not job.workspace().lands_by_pull_request:
        detail = _('Only a worktree job of a repo with land = "pull_request" can open a pull request.')
        raise Refusal("not_mergeable", detail)
    if not job.at_rest:
        raise not_at_rest()


def _open(job: Job, expect_head: str | None, by: Actor) -> None:
    connection = Connection(job)
    forge = connection.forge
    updating.fetch_base(job, connection)
    head = updating.reviewed_head(job)
    require_head(head, expect_head)
    branch, body = _free_branch(connection, job.branch, head), updating.description(job)
    calls.require_caller()
    push_commit(connection.remote, head, branch)
    title = shorten(" ".join(job.title.split()), 250)
    calls.require_caller()
    # It exists already if an earlier answer was lost, or if the owner opened it by hand.
    found = forge.find(branch) or forge.create(branch=branch, base=job.base_branch, title=title, body=body)
    with transaction.atomic(), in_owners_language():
        job.pull_requests.update(needs_attention=False)
        fields = {"number": found.number, "url": found.url, "branch": branch, "head": head}
        job.pull_requests.create(**fields, body_digest=digest(body))
        news = _("Opened pull request #%(number)s: %(url)s") % fields
        lifecycle.log(job.pk, EventKind.NOTICE, news, by=by)


def _free_branch(connection: Connection, branch: str, head: str) -> str:
    """Returns a name for the remote, where someone else's job may have the same number."""
    remote = connection.remote
    if remote.has_branch(branch) and not connection.git.contains(head, remote.fetch(branch)):
        return f"{branch}-{head[:8]}"
    return branch
