"""Serves the usage page, with a bar for each day and tables of where the tokens went."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import formats, timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from ccbridge.core.actors import OWNER
from ccbridge.ui.pages import PageAdmin, query_number
from jobs.models import Job, Usage
from jobs.services.usage import MAX_DAYS, Spent, UsageReport, read_usage

PERIODS = (7, 30, 90, 365)


@dataclass(frozen=True)
class Bar:
    day: date
    cost_usd: float
    height: float
    """The height is a percentage of the most expensive day."""


@dataclass(frozen=True)
class UsageRow:
    label: str
    spent: Spent
    url: str = ""

    @property
    def tokens(self) -> dict[Any, str]:
        counts = {
            _("input"): self.spent.input_tokens,
            _("output"): self.spent.output_tokens,
            _("cache read"): self.spent.cache_read_tokens,
            _("cache write"): self.spent.cache_write_tokens,
        }
        return {name: f"{n:,}" if n < 10**7 else f"{n / 10**6:,.0f}M" for name, n in counts.items()}


@admin.register(Usage)
class UsageAdmin(PageAdmin):
    menu_label = _("Usage")
    menu_order = 50

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        report = read_usage(days=query_number(request, "days", default=30, most=MAX_DAYS), by=OWNER)
        bars = _bars(report)
        return self.page(
            request,
            "jobs/records/usage.html",
            title=self.menu_label,
            periods=PERIODS,
            days=report.days,
            total=UsageRow("", report.total),
            today=Usage.objects.cost_today(),
            bars=bars,
            peak=max(bars, key=lambda bar: bar.cost_usd),
            tables=_tables(report) if report.by_day else [],
        )


def _bars(report: UsageReport) -> list[Bar]:
    """Returns a bar for every day, even one with no use. Any use at all gets a visible height."""
    costs = {date.fromisoformat(spent.name): spent.cost_usd for spent in report.by_day}
    peak, today = max(costs.values(), default=0) or 1, timezone.localdate()
    days = (today - timedelta(days=back) for back in reversed(range(report.days)))
    return [
        Bar(day, costs[day], max(round(100 * costs[day] / peak, 1), 1)) if day in costs else Bar(day, 0, 0)
        for day in days
    ]


def _tables(report: UsageReport) -> list[tuple[str, Any, list[UsageRow]]]:
    ids = {spent.name.partition(".")[0] for spent in (*report.by_job, *report.by_run)} - {""}
    titles = {str(pk): title for pk, title in Job.objects.filter(pk__in=ids).values_list("pk", "title")}
    return [
        (
            "repo",
            _("By repo"),
            [UsageRow(spent.name or gettext("(deleted)"), spent) for spent in report.by_repo],
        ),
        ("model", _("By model"), [UsageRow(spent.name, spent) for spent in report.by_model]),
        ("job", _("By job"), [_job_row(spent, titles) for spent in report.by_job]),
        ("run", _("By run"), [_job_row(spent, titles) for spent in report.by_run]),
        ("day", _("By day"), [_day_row(spent) for spent in reversed(report.by_day)]),
    ]


def _job_row(spent: Spent, titles: dict[str, str]) -> UsageRow:
    if (job := spent.name.partition(".")[0]) not in titles:
        return UsageRow(gettext("(deleted)"), spent)
    return UsageRow(f"#{spent.name} {titles[job]}", spent, reverse("admin:jobs_job_change", args=[job]))


def _day_row(spent: Spent) -> UsageRow:
    return UsageRow(formats.date_format(date.fromisoformat(spent.name)), spent)
