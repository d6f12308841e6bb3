"""Refuses an action whose job or decision has changed since the owner saw it."""

from django.utils.translation import gettext as _

from ccbridge.core.errors import Refusal
from ccbridge.core.text import shorten
from jobs import lifecycle
from jobs.models import Decision, Job, RunStatus


def job_version(job: Job) -> str:
    """Returns a text that changes when a Run ends or the status does, except from queued to running."""
    ended = job.runs.exclude(status=RunStatus.RUNNING).count()
    return f"{job.pk}:{job.status if job.at_rest else 'active'}:{ended}"


def has_changed(job: Job, seen: str) -> bool:
    """Compares the job with the version `seen`. A caller that names none acts on the job as it is."""
    return bool(seen) and seen != job_version(job)


def require_job(job: Job, seen: str) -> None:
    if has_changed(job, seen):
        raise job_changed()


def require_version(seen: str) -> None:
    """Checks a version against the job that it names, for an action on a row of any kind."""
    job_id = seen.partition(":")[0]
    if job_id.isdecimal() and len(job_id) < 19:
        require_job(lifecycle.get_job(int(job_id)), seen)


def job_changed() -> Refusal:
    return Refusal(
        "job_changed", _("The job has moved on since you looked, so nothing was done; look again.")
    )


def require_decision(decision: Decision, seen: str) -> None:
    if not seen or seen == decision.version:
        return
    detail = _("“%(title)s” has been asked again, so nothing was sent; read it and answer again.")
    sentences = [detail % {"title": shorten(decision.title, 200)}]
    if decision.recommended:
        option = shorten(decision.recommended, 200)
        sentences.append(_("The new recommendation: %(option)s") % {"option": option})
    raise Refusal("decision_changed", " ".join(sentences))
