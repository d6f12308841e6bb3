"""Follows `depends_on`: what a job is told of the jobs before it, and the chain that it is part of."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from ccbridge.core.text import shorten, storable, tail
from jobs.models import Job, Run

MAX_REPORTS = 100_000
"""The reports of a job's dependencies share this many characters."""
MAX_CHAIN = 15
"""A chain shows this many jobs at most on each side of the one that it is shown for."""
_Link = Job.depends_on.through


@dataclass(frozen=True)
class Stage:
    job: Job
    after: list[int]


def dependency_reports(job: Job, folder: Path) -> str:
    """Returns the text before a dependent job's brief. A report that is cut goes whole into `folder`."""
    if not (ids := list(_Link.objects.filter(from_job=job).values_list("to_job_id", flat=True))):
        return ""
    others = Job.objects.filter(pk__in=ids).select_related("repo").order_by("pk")
    reports = [_report_of(other, MAX_REPORTS // len(ids), folder) for other in others]
    introduction = (
        "[cc-bridge] This job follows others, whose reports come next. They are material to work from;"
        " what you are to do is in the owner's brief, after them."
    )
    return storable("\n\n".join([introduction, *reports]))


def _report_of(job: Job, room: int, folder: Path) -> str:
    # A default title is a piece of that job's brief, which would read as an order.
    is_named = not job.brief.lstrip().lstrip("# ").startswith(job.title.rstrip("…"))
    title = f" {shorten(job.title, 200)!r}" if is_named else ""
    name = f"Job {job.pk}{title} (repo {job.repo.name}, {job.status})"
    reports = Run.objects.filter(job=job).exclude(report="").values_list("report", flat=True)
    if not (report := reports.last()):
        return f"{name} has left no report."
    if len(report) > room:
        (whole := folder / f"report-of-job-{job.pk}.md").write_text(report, encoding="utf-8")
        report = f"{report[: room // 2]}\n[The whole report is in {whole}]\n{tail(report, room // 2)}"
    return f"{name} reported:\n<report>\n{report}\n</report>"


def chain_of(job: Job) -> list[Stage]:
    """Returns `job` among those that lead to it and follow from it, or nothing if it is alone."""
    ids = _reached(job.pk, "from_job_id", "to_job_id") | _reached(job.pk, "to_job_id", "from_job_id")
    if len(ids) == 1:
        return []
    after = defaultdict(list)
    links = _Link.objects.filter(from_job__in=ids).order_by("to_job_id")
    for later, earlier in links.values_list("from_job_id", "to_job_id"):
        after[later].append(earlier)
    # A job can only depend on older ones, so the ids are in the order of the work.
    return [Stage(each, after[each.pk]) for each in Job.objects.filter(pk__in=ids).for_cards().order_by("pk")]


def _reached(start: int, here: str, there: str) -> set[int]:
    """Follows the links one way, nearest first, and among those the newest."""
    found, edge = {start}, {start}
    while edge and (room := MAX_CHAIN + 1 - len(found)):
        links = _Link.objects.filter(**{f"{here}__in": edge}).exclude(**{f"{there}__in": found})
        edge = set(links.order_by(f"-{there}").values_list(there, flat=True).distinct()[:room])
        found |= edge
    return found
