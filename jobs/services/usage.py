"""Records and reports tokens and cost. Every cost is Claude Code's estimate at API prices."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.db.models import F, QuerySet, Sum
from django.db.models.functions import TruncDate

from ccbridge.core import reconnecting
from ccbridge.core.actors import Actor
from ccbridge.core.clock import start_of_today
from ccbridge.core.errors import invalid
from ccbridge.core.text import storable
from jobs.models import Job, PlanUsage, Run, Usage
from jobs.services import plan_usage

MAX_DAYS = 3660
TOP_ROWS = 50
# Our columns, and Claude Code's names for them in `model_usage`.
_TOKENS = {
    "input_tokens": "inputTokens",
    "output_tokens": "outputTokens",
    "cache_read_tokens": "cacheReadInputTokens",
    "cache_write_tokens": "cacheCreationInputTokens",
}
_AMOUNTS = {**_TOKENS, "cost_usd": "costUSD"}

Totals = dict[str, dict[str, float]]


@reconnecting.atomic
def record_turn(run: Run, model_usage: Mapping[str, Any], turn_usage: Mapping[str, Any]) -> None:
    """Stores what one turn added to Claude Code's running totals for the session."""
    totals = {
        storable(model)[:200]: {ours: amounts.get(theirs) or 0 for ours, theirs in _AMOUNTS.items()}
        for model, amounts in model_usage.items()
    }
    before = _totals_before(run, totals, turn_usage)
    for model, amounts in totals.items():
        added = {name: amount - before.get(model, {}).get(name, 0) for name, amount in amounts.items()}
        if any(added.values()):
            Usage.objects.create(
                repo_id=run.job.repo_id, run=run, model=model, session_totals=totals, **added
            )
            Job.objects.filter(pk=run.job_id).update(cost_usd=F("cost_usd") + added["cost_usd"])


def _totals_before(run: Run, totals: Totals, turn_usage: Mapping[str, Any]) -> Totals:
    """Returns the latest earlier totals that leave room for this turn.

    That is not always the last: a killed Claude Code forgets its share, and a fresh session starts at zero.
    """
    turn = sum(count for name, count in turn_usage.items() if name.endswith("_tokens") and count)
    earlier = Usage.objects.filter(run__job_id=run.job_id).order_by("-pk")
    for before in earlier.values_list("session_totals", flat=True):
        grew = all(
            totals.get(model, {}).get(name, 0) >= amounts[name]
            for model, amounts in before.items()
            for name in _TOKENS
        )
        if grew and _token_count(before) + turn <= _token_count(totals):
            return before
    return {}


def _token_count(totals: Totals) -> float:
    return sum(amounts[name] for amounts in totals.values() for name in _TOKENS)


@dataclass(frozen=True)
class Spent:
    name: str
    """Names the day (ISO), repo, model, job id or `job.run`. It is empty for the total and deleted jobs."""
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cost_usd: float


@dataclass(frozen=True)
class UsageReport:
    days: int
    total: Spent
    by_day: list[Spent]
    """Lists the days oldest first, leaving out those with no usage."""
    by_repo: list[Spent]
    """This list and those below it hold the TOP_ROWS most expensive rows, highest cost first."""
    by_model: list[Spent]
    by_job: list[Spent]
    by_run: list[Spent]
    note: str = "An estimate at API prices; a subscription is not billed this way."
    plan_usage: list[PlanUsage] = field(default_factory=list)


def read_usage(*, days: int = 30, by: Actor) -> UsageReport:
    by.require("read")
    if not 1 <= days <= MAX_DAYS:
        raise invalid(f"Ask for 1 to {MAX_DAYS} days.")
    rows = Usage.objects.filter(at__gte=start_of_today() - timedelta(days=days - 1))
    return UsageReport(
        days=days,
        total=_spent(rows.aggregate(**_sums())),
        by_day=_grouped(rows.annotate(day=TruncDate("at")), "day", order="day", limit=days),
        by_repo=_grouped(rows, "repo__name"),
        by_model=_grouped(rows, "model"),
        by_job=_grouped(rows, "run__job_id"),
        by_run=_grouped(rows, "run__job_id", "run__number"),
        plan_usage=plan_usage.current(),
    )


def _sums() -> dict[str, Sum]:
    return {f"all_{name}": Sum(name, default=0) for name in _AMOUNTS}


def _grouped(
    rows: QuerySet[Any], *keys: str, order: str = "-all_cost_usd", limit: int = TOP_ROWS
) -> list[Spent]:
    return [_spent(row, *keys) for row in rows.values(*keys).annotate(**_sums()).order_by(order)[:limit]]


def _spent(row: Mapping[str, Any], *keys: str) -> Spent:
    name = ".".join(str(row[key]) for key in keys if row[key] is not None)
    tokens = (int(row[f"all_{column}"]) for column in _TOKENS)
    return Spent(name, *tokens, cost_usd=round(row["all_cost_usd"], 6))  # type: ignore[misc]
