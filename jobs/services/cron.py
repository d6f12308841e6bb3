"""Works out when a cron schedule is due in the owner's time zone, across changes of the clocks."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from croniter import croniter
from django.utils import timezone

from ccbridge.core.machines import registry

_FREQUENT_RUNS_AN_HOUR = 4


def next_run(cron: str) -> datetime:
    """Returns the next time that is due, leaving out one that only repeats as the clocks go back."""
    times = croniter(cron, _now())
    while _is_repeat(cron, due := times.get_next(datetime)):
        pass
    return due


def first_of_repeated_time(cron: str) -> datetime | None:
    """Returns when the latest due time first came, if it has come again as the clocks went back."""
    # croniter looks strictly before the time that it is given.
    due = croniter(cron, _now().replace(microsecond=999_999)).get_prev(datetime)
    return due.replace(fold=0).astimezone(UTC) if _is_repeat(cron, due) else None


def _now() -> datetime:
    return timezone.localtime(timezone=ZoneInfo(registry.shared_time_zone()))


def _is_repeat(cron: str, due: datetime) -> bool:
    return due.utcoffset() != due.replace(fold=0).utcoffset() and not _is_interval(cron, due.hour)


def _is_interval(cron: str, hour: int) -> bool:
    """Says whether the schedule runs hourly or every few minutes around this hour, not at set times."""
    minutes, hours = croniter.expand(cron)[0][:2]
    is_hourly = hours == ["*"] or {(hour - 1) % 24, (hour + 1) % 24} <= set(hours)
    return is_hourly or minutes == ["*"] or len(minutes) >= _FREQUENT_RUNS_AN_HOUR
