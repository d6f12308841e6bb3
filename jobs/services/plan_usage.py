"""Records and reports how much of the Claude plan is used. Only a subscription's answers tell it."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone

from ccbridge.core import machines, reconnecting
from jobs.models.plan_usage import FIVE_HOURS, WEEK, PlanUsage, model_family_of

_KEPT_WITH_NO_RESET = timedelta(hours=5)


def reset_time(seconds: object) -> datetime | None:
    """Returns the time that Claude Code names, or None if it is no time."""
    if isinstance(seconds, int | float) and 0 < seconds < 2**33:
        return datetime.fromtimestamp(seconds, UTC)
    return None


@reconnecting.retried
def record(limits: Mapping[str, Any]) -> None:
    """Stores the windows in one of Claude Code's rate limit events."""
    windows = dict(limits.get("unifiedWindows") or {})
    if nearest := limits.get("rateLimitType"):
        used = 1 if limits.get("status") == "rejected" else limits.get("utilization")
        windows.setdefault(nearest, {"utilization": used, "resetsAt": limits.get("resetsAt")})
    for name, window in windows.items():
        used = window.get("utilization")
        if isinstance(used, int | float) and (name in (FIVE_HOURS, WEEK) or model_family_of(name)):
            PlanUsage.objects.bulk_create(
                [PlanUsage(window=name[:60], utilization=used, resets_at=reset_time(window.get("resetsAt")))],
                update_conflicts=True,
                unique_fields=["machine", "window"],
                update_fields=["utilization", "resets_at", "seen_at"],
            )


def current() -> list[PlanUsage]:
    """Returns each machine's windows that have not been reset since they were heard of."""
    now = timezone.now()
    is_open = Q(resets_at__gt=now) | Q(resets_at=None, seen_at__gt=now - _KEPT_WITH_NO_RESET)
    of_a_machine = Q() if machines.is_shared() else Q(machine=machines.local())  # It may have been renamed.
    return list(PlanUsage.objects.filter(is_open, of_a_machine).order_by("machine", "window"))
