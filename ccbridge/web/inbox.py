"""Shows what needs the owner, then what is at work. It runs no git, and costs the same for any backlog."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Max, Q, QuerySet
from django.db.models.functions import Left
from django.http import HttpRequest
from django.template.response import TemplateResponse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from jobs.merging.pull_requests.polling import OWNER_MUST_MEND
from jobs.models import (
    Decision,
    DecisionKind,
    DecisionStatus,
    Job,
    PullRequest,
    Push,
    QueuedMerge,
    Run,
    RunStatus,
    Status,
    Usage,
)
from jobs.queue.holds import all_holds
from repos.models import Repo

SHOWN = 6
FAILURES_NAMED = 3
_BLOCKER_NAMES = {
    "conflict": gettext_lazy("Conflicts with the base branch"),
    "uncommitted_changes": gettext_lazy("Left files uncommitted"),
    "check_failed": gettext_lazy("The check has not passed"),
    "checkout_dirty": gettext_lazy("Your unfinished work is in the way"),
    "branch_mismatch": gettext_lazy("A branch or its folder needs restoring"),
    "base_rewritten": gettext_lazy("The base branch was rewritten"),
    "reverted": gettext_lazy("Its earlier merge was reverted"),
}


@dataclass(frozen=True)
class Section:
    items: list[Any]
    has_more: bool


@dataclass(frozen=True)
class Failures:
    cause: str
    count: int
    jobs: list[Job]
    """Only the newest few jobs are named."""


def page(request: HttpRequest, site_context: dict[str, Any]) -> TemplateResponse:
    context = {**site_context, "title": _("Inbox"), **_contents()}
    return TemplateResponse(request, "web/inbox/page.html", context)


def live(request: HttpRequest) -> TemplateResponse:
    return TemplateResponse(request, "web/inbox/contents.html", _contents())


def _contents() -> dict[str, Any]:
    requests = Decision.objects.filter(status=DecisionStatus.OPEN, kind=DecisionKind.REQUEST)
    pending = QueuedMerge.objects.pending()
    unmerged = _jobs(status=Status.DONE, has_unmerged_commits=True).exclude(pk__in=pending.values("job"))
    if pull_requests := _pull_requests():
        unmerged = unmerged.exclude(pk__in=[pull.job_id for pull in pull_requests if pull.feedback])
    return {
        "has_repos": Repo.objects.exists(),
        "holds": all_holds(),
        "cost_today": Usage.objects.cost_today(),
        "waiting": _with_decisions(_section(_jobs(status=Status.WAITING_DECISION))),
        "requests": _section(requests.select_related("repo")),
        "to_merge": _section(unmerged.filter(merge_blocker__isnull=True)),
        "blocked": _with_blockers(_section(unmerged.filter(merge_blocker__isnull=False))),
        "unread": _unread_reports(),
        "failures": _failures(),
        "merging": list(pending.select_related("job__repo").defer("job__brief")[: 2 * SHOWN]),
        "failed_pushes": _failed_pushes(),
        "pull_requests": pull_requests,
        "running": _with_activity(_section(_jobs(status=Status.RUNNING))),
        "queued": _section(_jobs(status=Status.QUEUED).order_by("pk")),
    }


def _jobs(**conditions: Any) -> QuerySet[Job]:
    return Job.objects.filter(**conditions).for_cards().order_by("-pk")


def _section(rows: QuerySet[Any] | list[Job]) -> Section:
    items = list(rows[: SHOWN + 1])
    return Section(items[:SHOWN], len(items) > SHOWN)


def _failed_pushes() -> QuerySet[Push]:
    """Returns the latest failed push of each repo."""
    failed = Push.objects.filter(state=Push.State.FAILED)
    latest = failed.order_by().values("repo").annotate(latest=Max("pk")).values("latest")
    return Push.objects.filter(pk__in=latest).select_related("repo")[:SHOWN]


def _pull_requests() -> list[PullRequest]:
    """Returns those with news. A failure that has one cause for a whole repo is shown once."""
    live = PullRequest.objects.exclude(job__status__in=[Status.CANCELLED, Status.MERGED])
    failing = live.filter(error_code__in=OWNER_MUST_MEND).order_by()
    one_a_repo = failing.values("job__repo").annotate(latest=Max("pk")).values("latest")
    has_error = Q(pk__in=one_a_repo) | Q(error_code="diverged")
    rows = live.filter(has_error | Q(needs_attention=True)).annotate(shows_error=has_error)
    return list(
        rows.select_related("job__repo").defer("checks", "handled", "job__brief").order_by("-pk")[: 2 * SHOWN]
    )


def _unread_reports() -> Section:
    # A query for each status: with both in one, the database would sort every unread job.
    unread = _jobs(unread=True, has_unmerged_commits=False)
    jobs = [
        job for status in (Status.DONE, Status.MERGED) for job in unread.filter(status=status)[: SHOWN + 1]
    ]
    return _section(sorted(jobs, key=lambda job: -job.pk))


def _with_decisions(section: Section) -> Section:
    asked = defaultdict(list)
    for decision in Decision.objects.filter(job__in=section.items).holding().defer("call"):
        asked[decision.job_id].append(decision)
    for job in section.items:
        job.asked = asked[job.pk]
        job.all_recommended = not job.planning and job.asked and all(each.recommended for each in job.asked)
    return section


def _with_blockers(section: Section) -> Section:
    for job in section.items:
        job.blocker_name = _BLOCKER_NAMES.get(job.merge_blocker["code"], _("Open the job to see why"))
    return section


def _with_activity(section: Section) -> Section:
    runs = Run.objects.filter(job__in=section.items, status=RunStatus.RUNNING)
    activities = dict(runs.values_list("job_id", "activity"))
    for job in section.items:
        job.activity = activities.get(job.pk)
    return section


def _failures() -> list[Failures]:
    failed = Job.objects.filter(status=Status.FAILED, unread=True)
    by_cause = failed.values("fail_type").annotate(count=Count("pk"), newest=Max("pk")).order_by("-newest")
    causes = list(by_cause[: 2 * SHOWN])
    recent = failed.order_by("-pk").values_list("pk", flat=True)[:SHOWN]
    ids = {*recent, *(cause["newest"] for cause in causes)}
    named: dict[str, list[Job]] = defaultdict(list)
    for job in _jobs(pk__in=ids).annotate(error_start=Left("error", 200)):
        named[job.fail_type].append(job)
    return [
        Failures(cause["fail_type"], cause["count"], jobs[:FAILURES_NAMED])
        for cause in causes
        if (jobs := named[cause["fail_type"]])
    ]
