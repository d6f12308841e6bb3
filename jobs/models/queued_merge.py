from django.db import models
from django.utils import timezone

from ccbridge.core.errors import Refusal
from jobs.models.job import Job


class MergeState(models.TextChoices):
    WAITING = "waiting"
    SETUP = "setup"
    CHECK = "check"
    MERGED = "merged"
    FAILED = "failed"
    DROPPED = "dropped"


_OPEN = (MergeState.WAITING, MergeState.SETUP, MergeState.CHECK)


class QueuedMergeQuerySet(models.QuerySet["QueuedMerge"]):
    def open(self) -> "QueuedMergeQuerySet":
        return self.filter(state__in=_OPEN)

    def pending(self) -> "QueuedMergeQuerySet":
        """Leaves out the open merges whose job has moved on, so that a reply need not touch this table."""
        return self.open().filter(job__status_at=models.F("job_status_at"))


class QueuedMerge(models.Model):
    """Records a merge that has to wait, for its own check or for the merges ahead of it."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="queued_merges")
    queue = models.CharField(max_length=40, help_text="It stands for the repo and the base branch.")
    head = models.CharField(max_length=64, help_text="No other commit of the job is merged.")
    job_status_at = models.DateTimeField(help_text="Any later change of status drops the merge.")
    by = models.CharField(max_length=200)
    at = models.DateTimeField(default=timezone.now)
    state = models.CharField(max_length=10, choices=MergeState, default=MergeState.WAITING, db_index=True)
    state_at = models.DateTimeField(default=timezone.now)
    tries = models.PositiveIntegerField(default=0)
    error_code = models.CharField(max_length=100, blank=True)
    error = models.TextField(blank=True)
    error_files = models.JSONField(default=list, blank=True)

    objects = QueuedMergeQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["job"], condition=models.Q(state__in=_OPEN), name="one_open_merge_per_job"
            )
        ]

    def __str__(self) -> str:
        return f"{self.head}: {self.state}"

    @property
    def is_open(self) -> bool:
        return self.state in _OPEN

    @property
    def ahead(self) -> int:
        """Counts the merges that come before this one."""
        earlier = QueuedMerge.objects.pending().filter(queue=self.queue, pk__lt=self.pk)
        return earlier.count() if self.state == MergeState.WAITING else 0

    @property
    def refusal(self) -> Refusal:
        return Refusal(self.error_code, self.error, files=self.error_files)
