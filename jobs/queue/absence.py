"""The jobs of a machine that is away say so. Nothing else happens to them until it is back."""

from django.db import transaction
from django.db.models import F

from ccbridge.core.language import gettext as _
from ccbridge.core.machines import registry
from jobs import lifecycle
from jobs.models import ACTIVE, Attachment, EventKind, Job, Status, Wait
from repos.models import Mode


def mark_jobs() -> None:
    """Marks the jobs of the machines that are away, and clears the mark of this one's running jobs."""
    away = registry.away_names()
    unmarked = Job.objects.filter(machine__in=away, status__in=ACTIVE).exclude(waiting_on=Wait.MACHINE)
    for job in unmarked.only("machine"):
        mark(job)
    own = Job.objects.here().filter(status=Status.RUNNING, waiting_on=Wait.MACHINE)
    own.update(waiting_on="", waiting_detail="")


@transaction.atomic
def mark(job: Job) -> None:
    # A machine that fell asleep inside a transaction may still have the row locked.
    row = Job.objects.filter(pk=job.pk, status__in=ACTIVE).exclude(waiting_on=Wait.MACHINE)
    if row.select_for_update(skip_locked=True, no_key=True).only("pk").first():
        detail = _("It goes on when %(name)s is back.") % {"name": job.machine}
        row.update(waiting_on=Wait.MACHINE, waiting_detail=detail)
        lifecycle.log(job.pk, EventKind.NOTICE, _("The machine %(name)s is away.") % {"name": job.machine})


def awaited_machines() -> dict[int, str]:
    """Maps this machine's queued jobs to a machine that is away with files that they are to be given."""
    if not (away := registry.away_names()):
        return {}
    queued = Job.objects.here().filter(status=Status.QUEUED)
    stages = queued.filter(mode=Mode.STAGED, depends_on__machine__in=away).select_related("repo")
    awaited = {
        job.pk: job.fed_by
        for job in stages.annotate(fed_by=F("depends_on__machine"))
        if job.workspace().lacks_inputs()
    }
    unsent = Attachment.objects.filter(machine__in=away, messages__job__in=queued, messages__seen=False)
    for attachment in unsent.annotate(job_id=F("messages__job")):
        if not attachment.file.exists():
            awaited[attachment.job_id] = attachment.machine
    return awaited
