"""Brings an open pull request up to the job's latest commits and reports."""

from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.language import in_owners_language
from ccbridge.core.text import shorten
from ccbridge.core.tokens import digest
from jobs import lifecycle
from jobs.merging.pull_requests.connection import Connection
from jobs.merging.review import review_at_rest
from jobs.models import EventKind, Job, PullRequest
from repos.forges import Pull
from repos.git.pushing import push_commit

_MAX_BODY = 60_000  # GitHub takes 65,536 characters.


def fetch_base(job: Job, connection: Connection) -> str:
    """Fetches the base and returns its commit. A job that began on the local base follows it from now on."""
    tip = connection.remote.fetch(job.base_branch)
    state = job.workspace().following(connection.remote.tracking_name(job.base_branch))
    if job.at_rest and job.workspace_state and state != job.workspace_state:
        Job.objects.filter(pk=job.pk, status_at=job.status_at).update(workspace_state=state)
        job.workspace_state = state
    return tip


def reviewed_head(job: Job) -> str:
    """Returns the commit to push, or raises the gate's refusal. A conflict may be shown to reviewers."""
    review = review_at_rest(job)
    if obstacle := next((each for each in review.obstacles if each.code != "conflict"), None):
        raise obstacle
    return review.head


def description(job: Job) -> str:
    reports: list[str] = []
    for text in job.runs.exclude(report="").values_list("report", flat=True):
        report = text.replace("\r\n", "\n").strip()
        reports = [*(earlier for earlier in reports if earlier not in report), report]
    return shorten("\n\n---\n\n".join(reports), _MAX_BODY).strip()


def push_new_commits(pull: PullRequest, seen: Pull, connection: Connection) -> str:
    """Pushes what the gate lets through, and returns the pull request's head."""
    job, git = pull.job, connection.git
    if job.workspace().head() == seen.head:
        return seen.head
    try:
        head = reviewed_head(job)
    except Refusal:  # The job's page shows it as a blocker.
        return seen.head
    # The forge's API can lag behind a push, so git is asked.
    if (pushed := connection.remote.fetch(pull.branch)) == head:
        return head
    if not git.contains(head, pushed):
        detail = _(
            "The pull request has commits that the job lacks; reply and ask it to run `git merge %(commit)s`."
        )
        raise Refusal("diverged", detail % {"commit": connection.remote.tracking_name(pull.branch)})
    push_commit(connection.remote, head, pull.branch)
    with in_owners_language():
        news = _("Pushed %(commit)s to pull request #%(number)s.")
    lifecycle.log(job.pk, EventKind.NOTICE, news % {"commit": head[:12], "number": pull.number})
    return head


def update_description(pull: PullRequest, seen: Pull, connection: Connection) -> None:
    """Adds the later reports, unless someone has edited the text on the forge."""
    body = description(pull.job)
    if digest(seen.body) == pull.body_digest and body != seen.body:
        connection.forge.describe(pull.number, body)
    elif body != seen.body:
        return
    pull.body_digest = digest(body)
    pull.save(update_fields=["body_digest"])
