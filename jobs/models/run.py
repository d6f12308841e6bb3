from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from ccbridge.core.clock import start_of_today
from ccbridge.core.language import translated
from jobs.models.job import Job
from repos.models import Repo


class RunStatus(models.TextChoices):
    RUNNING = "running", _("running")
    DONE = "done", _("done")
    PARTIAL = "partial", _("partial")
    BLOCKED = "blocked", _("blocked")
    FAILED = "failed", _("failed")
    CANCELLED = "cancelled", _("cancelled")
    HELD = "held", _("put back in the queue")
    DEFERRED = "deferred", _("stopped for a permission")


CHECK_FAILED = ~models.Q(check_failure="")


class RunManager(models.Manager["Run"]):
    def get_queryset(self) -> models.QuerySet["Run"]:
        """Leaves out the snapshot and the result, which may be large."""
        return super().get_queryset().defer("snapshot", "result")


class Run(models.Model):
    """Records one stretch of `running`, from a claim until the job leaves that state."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="runs")
    number = models.PositiveIntegerField()
    status = models.CharField(max_length=10, choices=RunStatus, default=RunStatus.RUNNING, db_index=True)
    fail_type = models.CharField(max_length=100, blank=True)
    reason = models.TextField(blank=True)
    translations = models.JSONField(null=True, blank=True, help_text="Of its reason, by language.")
    report = models.TextField(blank=True)
    started_at = models.DateTimeField(default=timezone.now)
    deadline = models.DateTimeField(null=True, blank=True)
    seconds_left = models.FloatField(null=True, blank=True, help_text="What is left of its wall clock.")
    ended_at = models.DateTimeField(null=True, blank=True)
    recoveries = models.PositiveIntegerField(default=0)
    drafts = models.JSONField(default=list, help_text="Its would-be last messages so far.")
    activity = models.JSONField(
        null=True, blank=True, help_text="The command now running: text, started_at (ISO), limit_seconds."
    )
    background_commands = models.JSONField(null=True, blank=True, help_text="Each has text and started_at.")
    snapshot = models.JSONField(null=True, blank=True, help_text="What git said about the job after it.")
    result = models.JSONField(null=True, blank=True, help_text="The result.json that it wrote.")
    check_failure = models.TextField(
        blank=True, default="", db_default="", help_text="The end of the output, if it left `check` failing."
    )

    objects = RunManager()

    class Meta:
        ordering = ["job_id", "number"]
        constraints = [models.UniqueConstraint(fields=["job", "number"], name="run_numbers_are_unique")]
        indexes = [models.Index(fields=["job"], condition=CHECK_FAILED, name="run_check_failed")]

    def __str__(self) -> str:
        return f"#{self.job_id}.{self.number}"

    @property
    def translated_reason(self) -> str:
        return translated(self.reason, self.translations)


class UsageQuerySet(models.QuerySet["Usage"]):
    def cost_today(self) -> float:
        return self.filter(at__gte=start_of_today()).aggregate(cost=models.Sum("cost_usd"))["cost"] or 0.0


class Usage(models.Model):
    """Records what one turn spent on one model. It outlives its job, so that a day's total stays true."""

    repo = models.ForeignKey(Repo, models.SET_NULL, null=True, related_name="usage")
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="usage")
    at = models.DateTimeField(default=timezone.now, db_index=True)
    model = models.CharField(max_length=200)
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    cache_read_tokens = models.BigIntegerField(default=0)
    cache_write_tokens = models.BigIntegerField(default=0)
    cost_usd = models.FloatField(default=0)
    session_totals = models.JSONField(default=dict, help_text="Claude Code's running totals at this point.")

    objects = UsageQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.model}: ${self.cost_usd:.4f}"
