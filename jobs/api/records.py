"""Defines the REST routes of usage and the ledger."""

from datetime import datetime
from typing import Any

from ninja import Query, Router
from pydantic import Field

from ccbridge.core.api.routes import Request, needs
from ccbridge.core.api.schemas import Output, Paging
from jobs.api.schemas import PlanUsageOut
from jobs.services import ledger, usage

router = Router(tags=["records"])


class SpentOut(Output):
    name: str
    """Names the day, repo, model, job id or `job.run`. It is empty for the total and for what is deleted."""
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cost_usd: float


class UsageOut(Output):
    days: int
    total: SpentOut
    by_day: list[SpentOut]
    """Lists the days with any use, oldest first, in the owner's time zone."""
    by_repo: list[SpentOut] = Field(description=f"This and the rest: the {usage.TOP_ROWS} dearest.")
    by_model: list[SpentOut]
    by_job: list[SpentOut]
    by_run: list[SpentOut]
    note: str
    plan_usage: list[PlanUsageOut] = []
    """The windows of the Claude plan, as in `GET /status`."""


class LedgerFilter(Paging):
    repo: str | None = Field(None, description="A repo's name.")
    fail_type: str | None = Field(None, description="`check_failed` lists the Runs behind `failed_checks`.")
    label: str | None = Field(None, description="`name=value`, or a name alone.")


class LedgerEntryOut(Output):
    status: str
    """Is `failed`, `blocked` or `partial`. Under `fail_type=check_failed` it may be any."""
    fail_type: str
    reason: str
    repo: str
    job: int
    labels: dict[str, Any]
    title: str
    run: int
    """Gives the Run's number within the job."""
    at: datetime | None
    result: Any = None
    """Holds the whole of the Run's result.json, if it wrote one."""


class CountsOut(Output):
    """Counts all matching Runs, most frequent first."""

    fail_type: dict[str, int]
    repo: dict[str, int]
    label: dict[str, int]
    """Counts by `name=value`."""


class LedgerOut(Output):
    items: list[LedgerEntryOut]
    count: int
    """Counts all items before paging."""
    counts: CountsOut
    failed_checks: int = 0
    """Counts the matching Runs that left the repo's check failing, although most end as `done`."""


@router.get("/usage", **needs("read", UsageOut))
def get_usage(
    request: Request, days: int = Query(30, ge=1, le=usage.MAX_DAYS, description="Today counts as one.")
) -> Any:
    """Returns tokens and cost by day, repo, model, job and Run. Cost is an estimate at API prices."""
    return usage.read_usage(days=days, by=request.auth)


@router.get("/ledger", **needs("read", LedgerOut))
def get_ledger(request: Request, query: Query[LedgerFilter]) -> Any:
    """Lists failed, blocked and partial Runs, newest first, with counts that show recurring causes."""
    return ledger.read_ledger(**query.model_dump(exclude_none=True), by=request.auth)
