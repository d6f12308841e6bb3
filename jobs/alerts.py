"""Decides which news of a job reaches the owner's phone."""

from typing import Literal

from django.utils.translation import gettext as _

from ccbridge.core.language import in_owners_language
from ccbridge.core.notifications.outbox import notify
from jobs.models import Job, Run, Status
from repos.models import Repo
from repos.settings import settings_of

AlertKind = Literal["decision", "done", "failed", "held"]


def alert(
    repo: Repo, kind: AlertKind, *, key: str, title: str, body: str = "", page: str = "/admin/"
) -> None:
    if getattr(settings_of(repo), f"notify_{kind}"):
        notify(key=key, title=title, body=body, page=page)


def alert_run_ended(job: Job, run: Run) -> None:
    """Alerts the owner to how `run` ended. `job` must be in the state in which `run` left it."""
    kind: AlertKind
    with in_owners_language():
        if job.status == Status.WAITING_DECISION:
            questions = job.decisions.holding().values_list("title", flat=True)
            kind, heading, body = "decision", _("Needs a decision"), "\n".join(questions)
        elif job.status == Status.FAILED:
            kind, heading, body = "failed", _("Failed"), job.error
        elif job.unread:
            kind, heading, body = "done", _("Done"), run.report[:300]
        else:
            return
    key = f"run-{job.key}-{run.number}"
    alert(job.repo, kind, key=key, title=f"{heading}: {job.title}", body=body, page=job.page)


def alert_terminal_wait(job: Job, process: str) -> None:
    with in_owners_language():
        title = _("Waiting for your terminal: %(title)s") % {"title": job.title}
    key = f"terminal-{job.key}-{job.runs.count()}"
    alert(job.repo, "held", key=key, title=title, body=process, page=job.page)
