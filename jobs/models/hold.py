from django.db import models
from django.utils import timezone

from ccbridge.core import machines
from jobs.models.job import Wait


class BaseHold(models.Model):
    detail = models.TextField(blank=True)
    since = models.DateTimeField(default=timezone.now)
    until = models.DateTimeField(null=True, help_text="From then on one job may try.")
    tried_at = models.DateTimeField(default=timezone.now)
    tries = models.PositiveIntegerField(default=0)

    class Meta:
        abstract = True


class Hold(BaseHold):
    """Records a reason why no job may start on any machine: a pause, or a hold of release 0.1."""

    reason = models.CharField(max_length=20, choices=Wait, primary_key=True)
    machine = ""

    def __str__(self) -> str:
        return self.reason


class MachineHold(BaseHold):
    """Records a reason why no job may start on one machine: `login`, `usage_limit` or `restart`."""

    reason = models.CharField(max_length=20, choices=Wait)
    machine = machines.MachineField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["machine", "reason"], name="one_hold_for_each_reason")]

    def __str__(self) -> str:
        return f"{self.machine}: {self.reason}"


AnyHold = Hold | MachineHold
