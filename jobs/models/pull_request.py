from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.translation import pgettext_lazy

from jobs.models.job import Job


class PullRequest(models.Model):
    """Stores what the forge last said about one of a job's pull requests."""

    class State(models.TextChoices):
        OPEN = "open", pgettext_lazy("pull request", "open")
        MERGED = "merged", pgettext_lazy("pull request", "merged")
        CLOSED = "closed", pgettext_lazy("pull request", "closed")

    job = models.ForeignKey(Job, models.CASCADE, related_name="pull_requests")
    number = models.PositiveIntegerField()
    url = models.TextField()
    branch = models.CharField(max_length=250, help_text="Its name on the remote.")
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    head = models.CharField(max_length=64)
    body_digest = models.CharField(max_length=64, help_text="Of the text that cc-bridge last wrote.")
    checks = models.JSONField(default=list)
    feedback = models.JSONField(default=list, help_text="Failed checks and comments that await the owner.")
    handled = models.JSONField(default=list, help_text="The keys of feedback that was sent or dismissed.")
    needs_attention = models.BooleanField(default=False, db_index=True)
    error_code = models.CharField(max_length=30, blank=True, db_index=True)
    error = models.TextField(blank=True, help_text="Why the last update failed.")
    merge_error = models.TextField(blank=True, help_text="Why the forge refused to merge it as it is.")
    changed_at = models.DateTimeField(default=timezone.now)
    polled_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(null=True, default=timezone.now, db_index=True, help_text="The next poll.")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"#{self.number}: {self.state}"

    @property
    def is_open(self) -> bool:
        return self.state == self.State.OPEN

    @property
    def stamp(self) -> tuple[object, ...]:
        """Returns a value that changes when what a page shows does."""
        shown = (self.state, self.needs_attention, len(self.feedback), self.error, self.merge_error)
        return (self.pk, self.changed_at, *shown)

    @property
    def checks_state(self) -> str:
        """Returns the worst state among the checks, or "" if there are none."""
        states = {check["state"] for check in self.checks}
        return next((state for state in ("failure", "pending", "success") if state in states), "")

    @property
    def worst_checks_first(self) -> list[dict[str, Any]]:
        return sorted(self.checks, key=lambda check: check["state"])
