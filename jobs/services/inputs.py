"""Replaces a job's inputs with those that a reply gives."""

from collections.abc import Iterable

from ccbridge.core.errors import Refusal, invalid
from ccbridge.core.language import gettext as _
from ccbridge.core.language import in_owners_language
from ccbridge.core.machines import calls
from ccbridge.core.text import listing, storable
from jobs import lifecycle
from jobs.models import Job, Status
from repos.inputs.patterns import check_patterns, typed_patterns
from repos.inputs.staging import no_inputs
from repos.models import Mode
from repos.settings import settings_of


@calls.on_machine(lambda job_id, _inputs: lifecycle.get_job(job_id).machine, or_here=True)
def checked_inputs(job_id: int, inputs: Iterable[str]) -> list[str]:
    """Refuses what can never work. It reads the disk, so call it outside a transaction."""
    job, patterns = lifecycle.get_job(job_id), typed_patterns([storable(pattern) for pattern in inputs])
    if job.is_here:
        check_patterns(settings_of(job.repo), patterns)
    if job.mode == Mode.STAGED and not patterns and not job.depends_on.exists():
        raise invalid(no_inputs())
    return patterns


def replace_inputs(job: Job, patterns: list[str]) -> str:
    """Has the next Run look for these, and returns what the job is told. `job` must be locked."""
    if job.status == Status.RUNNING:
        raise Refusal("not_at_rest", _("Inputs cannot change under a running job; wait for it, or stop it."))
    Job.objects.filter(pk=job.pk).update(inputs=patterns, inputs_changed=True)
    with in_owners_language():
        news = _("The inputs are now: %(inputs)s") % {"inputs": listing(patterns) or "-"}
        return news + "\n" + _("Read manifest.json again.") if job.mode == Mode.STAGED else news
