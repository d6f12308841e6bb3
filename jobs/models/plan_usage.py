import re

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext as _

from ccbridge.core import machines

FIVE_HOURS, WEEK = "five_hour", "seven_day"
_MODEL_WINDOW = re.compile(r"_(opus|sonnet|haiku|fable)$")
_FABLE_WINDOW = "seven_day_overage_included"  # Claude Code words this one as "your Fable limit".


def model_family_of(window: str) -> str:
    """Returns the only models that count toward one of the plan's windows, such as `opus`, or nothing."""
    if window == _FABLE_WINDOW:
        return "fable"
    return found[1] if (found := _MODEL_WINDOW.search(window)) else ""


class PlanUsage(models.Model):
    """Records how much of one window of its Claude plan a machine has used, as a job last heard."""

    machine = models.CharField(max_length=64, default=machines.local)
    window = models.CharField(max_length=60)
    utilization = models.FloatField(help_text="1 is the whole window.")
    resets_at = models.DateTimeField(null=True)
    seen_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["machine", "window"], name="one_row_for_each_window")]

    def __str__(self) -> str:
        """Returns a text such as "62% of 5 hours"."""
        facts = {"percent": self.percent, "model": model_family_of(self.window).title()}
        if facts["model"]:
            return _("%(percent)s%% of the %(model)s limit") % facts
        if self.window == FIVE_HOURS:
            return _("%(percent)s%% of 5 hours") % facts
        return _("%(percent)s%% of 7 days") % facts

    @property
    def percent(self) -> int:
        return round(self.utilization * 100)
