"""Lists and counts every failed, blocked or partial Run, so that a recurring cause shows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Case, Count, F, QuerySet, Value, When

from ccbridge.core.actors import Actor
from ccbridge.core.text import storable
from jobs.models import Run, RunStatus
from jobs.models.run import CHECK_FAILED
from jobs.services.labels import has_label
from repos.settings import repo_named

STATUSES = (RunStatus.FAILED, RunStatus.BLOCKED, RunStatus.PARTIAL)
UNSPECIFIED = "unspecified"
CHECK = "check_failed"
"""As a `fail_type`, it selects the Runs that left the repo's check failing, whatever their status."""


@dataclass(frozen=True)
class LedgerEntry:
    status: str
    fail_type: str
    reason: str
    repo: str
    job: int
    labels: dict[str, str]
    title: str
    run: int
    """Holds the Run's number within its job."""
    at: datetime | None
    result: dict[str, Any] | None = None
    """Holds the whole of the Run's result.json."""


@dataclass(frozen=True)
class Counts:
    """Counts all matching Runs, most frequent value first. A label is written `name=value`."""

    fail_type: dict[str, int]
    repo: dict[str, int]
    label: dict[str, int]


@dataclass(frozen=True)
class Ledger:
    items: list[LedgerEntry]
    """Lists the entries newest first."""
    count: int
    counts: Counts
    failed_checks: int = 0
    """Counts the Runs that left the check failing. Most end as done, and so are not among the items."""


def read_ledger(
    *, repo: str = "", fail_type: str = "", label: str = "", limit: int = 50, offset: int = 0, by: Actor
) -> Ledger:
    by.require("read")
    runs = ledger_runs(repo=repo, fail_type=fail_type, label=label)
    counts = count_runs(runs)
    items = list(_entries(runs.order_by("-pk")[offset : offset + limit]))
    checks = ledger_runs(repo=repo, fail_type=CHECK, label=label)
    failed_checks = checks.count() if fail_type in ("", CHECK) else runs.filter(CHECK_FAILED).count()
    return Ledger(items, sum(counts.repo.values()), counts, failed_checks)


def all_entries(*, repo: str = "", fail_type: str = "", label: str = "", by: Actor) -> Iterator[LedgerEntry]:
    """Returns every matching entry, oldest first."""
    by.require("read")
    return _entries(ledger_runs(repo=repo, fail_type=fail_type, label=label).order_by("pk"))


def ledger_runs(*, repo: str = "", fail_type: str = "", label: str = "") -> QuerySet[Run]:
    """Returns the matching Runs. `label` is `name=value`, or a name alone."""
    runs = Run.objects.filter(status__in=STATUSES).annotate(cause=F("fail_type"), why=F("reason"))
    if fail_type == CHECK:
        # A result.json may name this cause too.
        named, failing = runs.filter(fail_type=CHECK), Run.objects.filter(CHECK_FAILED)
        ids = named.order_by().values("pk").union(failing.order_by().values("pk"))
        why = Case(When(CHECK_FAILED, then="check_failure"), default="reason")
        runs = Run.objects.filter(pk__in=ids).annotate(cause=Value(CHECK), why=why)
    elif fail_type:
        runs = runs.filter(fail_type="" if fail_type == UNSPECIFIED else storable(fail_type))
    if repo:
        runs = runs.filter(job__repo=repo_named(repo))
    if label:
        # Not a JSON lookup: those read a name such as 2024 as an index, and a value such as "1" as a number.
        jobs = runs.order_by().values_list("job_id", "job__labels").distinct()
        runs = runs.filter(job_id__in=[pk for pk, tags in jobs if has_label(tags, label)])
    return runs


def count_runs(runs: QuerySet[Run]) -> Counts:
    fail_types, repos, labels = Counter[str](), Counter[str](), Counter[str]()
    groups = runs.order_by().values_list(F("cause"), "job__repo__name", "job__labels")
    for fail_type, repo, tags, number in groups.annotate(number=Count("pk")):
        fail_types[fail_type or UNSPECIFIED] += number
        repos[repo] += number
        labels.update(dict.fromkeys(_label_pairs(tags), number))
    return Counts(_ranked(fail_types), _ranked(repos), _ranked(labels))


def _label_pairs(labels: dict[str, str]) -> list[str]:
    return [f"{name}={value}" for name, value in labels.items()]


def _ranked(counter: Counter[str]) -> dict[str, int]:
    return dict(sorted(counter.items(), key=lambda item: (-item[1], item[0])))


def _entries(runs: QuerySet[Run]) -> Iterator[LedgerEntry]:
    of_job = ("job__repo__name", "job_id", "job__labels", "job__title")
    rows = runs.values_list("status", "cause", "why", *of_job, "number", "ended_at", "result")
    for row in rows.iterator(chunk_size=100):
        yield LedgerEntry(*row)
