from django.db import models
from django.utils import timezone

from ccbridge.core import machines
from ccbridge.core.language import translated
from jobs.models.job import Wait


class BaseHold(models.Model):
    detail = models.TextField(blank=True)
    since = models.DateTimeField(default=timezone.now)
    until = models.DateTimeField(null=True, help_text="From then on one job may try.")
    resets_at = models.DateTimeField(null=True, help_text="When the limit lifts, if Claude has said so.")
    translations = models.JSONField(null=True, help_text="Of its detail, by language.")
    tried_at = models.DateTimeField(default=timezone.now)
    tries = models.PositiveIntegerField(default=0)

    class Meta:
        abstract = True

    @property
    def translated_detail(self) -> str:
        return translated(self.detail, self.translations)

    @property
    def ends_at_reset(self) -> bool:
        """Says whether `until` is the reset time, and not merely that of the next try."""
        return self.resets_at is not None and self.resets_at == self.until


class Hold(BaseHold):
    """Records a reason why no job may start on any machine: a pause, or a hold of release 0.1."""

    reason = models.CharField(max_length=20, choices=Wait, primary_key=True)
    machine = model_family = ""

    def __str__(self) -> str:
        return self.reason

    def covers(self, model: str) -> bool:
        return True


class MachineHold(BaseHold):
    """Records a reason why no job may start on one machine: `login`, `usage_limit` or `restart`."""

    reason = models.CharField(max_length=20, choices=Wait)
    machine = machines.MachineField()
    model_family = models.CharField(
        max_length=20, blank=True, default="", db_default="", help_text="If set, other models are not held."
    )
    refused_models = models.JSONField(null=True, help_text="Other names that met this limit.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["machine", "reason", "model_family"], name="one_hold_for_each_cause"
            )
        ]

    def __str__(self) -> str:
        return f"{self.machine}: {self.reason}"

    def covers(self, model: str) -> bool:
        """Says whether it holds a job that asks for `model`, which is empty for Claude Code's default."""
        return self.model_family in model.lower() or model in (self.refused_models or ())


AnyHold = Hold | MachineHold
