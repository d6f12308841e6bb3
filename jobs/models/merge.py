from django.db import models
from django.utils import timezone

from jobs.models.job import Job
from repos.models import Repo


class Merge(models.Model):
    """A merge that landed on the base."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="merges")
    head = models.CharField(max_length=64)
    commit = models.CharField(max_length=64)
    reverted_by_commit = models.CharField(max_length=64, blank=True)
    by = models.CharField(max_length=200)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.commit


class Push(models.Model):
    """A push of the base after a merge, a revert or a note."""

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

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.branch}: {self.state}"
