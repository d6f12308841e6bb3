from django.db import models
from django.utils import timezone

from ccbridge.core.models import Machine
from jobs.models.job import Job
from repos.models import Repo


class Merge(models.Model):
    """Records a merge that landed on the base, through the gate or by the owner's hand."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="merges")
    head = models.CharField(max_length=64)
    commit = models.CharField(max_length=64)
    stand_in = models.CharField(
        max_length=64,
        blank=True,
        db_default="",
        default="",
        help_text="A merge commit on no branch, for the diff and the revert of a merge that made none.",
    )
    reverted_by_commit = models.CharField(max_length=64, blank=True)
    by = models.CharField(max_length=200)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.commit


class PushQuerySet(models.QuerySet["Push"]):
    def to_retry(self) -> "PushQuerySet":
        """Returns the failed pushes, but for those that a retired machine would have to make."""
        retired = Machine.objects.exclude(retired_at=None).values("name")
        return self.filter(state=Push.State.FAILED).exclude(repo__machine__in=retired)


class Push(models.Model):
    """Records a push of the base after a merge, a revert or a note."""

    class State(models.TextChoices):
        DUE = "due"
        PUSHED = "pushed"
        FAILED = "failed"

    repo = models.ForeignKey(Repo, models.CASCADE, related_name="pushes")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="pushes")
    branch = models.CharField(max_length=250)
    state = models.CharField(max_length=10, choices=State, default=State.DUE, db_index=True)
    error = models.TextField(blank=True)
    at = models.DateTimeField(default=timezone.now)

    objects = PushQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.branch}: {self.state}"
