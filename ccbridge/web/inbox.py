"""Shows what needs the owner, then what is at work. It runs no git, and loads few rows of any backlog."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, F, Max, Min, OuterRef, Q, QuerySet, Subquery, TextField
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce, Left
from django.http import HttpRequest
from django.template.response import TemplateResponse
from django.utils.translation import get_language, gettext_lazy
from django.utils.translation import gettext as _

from ccbridge.core.machines import registry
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
from jobs.models.job import JobQuerySet
from jobs.queue.holds import all_holds
from jobs.services import plan_usage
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
    """Holds both ends of a list, so that neither what is new nor what has waited longest is out of sight."""

    items: list[Any]
    total: int

    @property
    def gap_after(self) -> int:
        """Returns the number of items above those that are left out, or 0 if none is."""
        return len(self.items) // 2 if self.total > len(self.items) else 0


@dataclass(frozen=True)
class Failures:
    cause: str
    count: int
    jobs: list[Job]
    """Only the newest few jobs and the oldest are named."""


def page(request: HttpRequest, site_context: dict[str, Any]) -> TemplateResponse:
    context = {**site_context, "title": _("Inbox"), **_contents()}
    return TemplateResponse(request, "web/inbox/page.html", context)


def live(request: HttpRequest) -> TemplateResponse:
    return TemplateResponse(request, "web/inbox/contents.html", _contents())


def _contents() -> dict[str, Any]:
    requests = Decision.objects.filter(status=DecisionStatus.OPEN, kind=DecisionKind.REQUEST)
    pending = QueuedMerge.objects.pending()
    unmerged = _jobs(status=Status.DONE, has_unmerged_commits=True).exclude(pk__in=pending.values("job"))
    if (pull_requests := _pull_requests()).items:
        unmerged = unmerged.exclude(pk__in=[pull.job_id for pull in pull_requests.items if pull.feedback])
    stuck = _jobs().behind_failure()
    return {
        "has_repos": Repo.objects.exists(),
        "holds": all_holds(),
        "names_machines": registry.are_several,
        "plan_usage": plan_usage.current(),
        "cost_today": Usage.objects.cost_today(),
        "waiting": _with_decisions(_section(_jobs().asking())),
        "stuck": _with_failed_dependencies(_section(stuck)),
        "requests": _section(requests.select_related("repo")),
        "set_aside": _section(Decision.objects.set_aside().select_related("repo", "job").defer("job__brief")),
        "to_merge": _section(unmerged.filter(merge_blocker__isnull=True)),
        "blocked": _with_blockers(_section(unmerged.filter(merge_blocker__isnull=False))),
        "unread": _section(_jobs().unread_reports()),
        "failures": (failures := _failures()),
        "has_more_causes": failures.total > sum(group.count for group in failures.items),
        "merging": _section(pending.select_related("job__repo").defer("job__brief"), 2 * SHOWN),
        "failed_pushes": _failed_pushes(),
        "pull_requests": pull_requests,
        "running": _with_activity(_section(_jobs(status=Status.RUNNING))),
        "queued": _section(_jobs(status=Status.QUEUED).exclude(pk__in=stuck.values("pk")).order_by("pk")),
    }


def _jobs(**conditions: Any) -> JobQuerySet:
    return Job.objects.filter(**conditions).for_cards().order_by("-pk")


def _section(rows: QuerySet[Any], shown: int = SHOWN) -> Section:
    ids, end = list(rows.values_list("pk", flat=True)), shown // 2
    return Section(list(rows.filter(pk__in=ids[:end] + ids[-end:])), len(ids))


def _failed_pushes() -> QuerySet[Push]:
    """Returns the latest failed push of each repo."""
    failed = Push.objects.to_retry()
    latest = failed.order_by().values("repo").annotate(latest=Max("pk")).values("latest")
    return Push.objects.filter(pk__in=latest).select_related("repo")[:SHOWN]


def _pull_requests() -> Section:
    """Returns those with news. A failure that has one cause for a whole repo is shown once."""
    live = PullRequest.objects.exclude(job__status__in=[Status.CANCELLED, Status.MERGED])
    failing = live.filter(error_code__in=OWNER_MUST_MEND).order_by()
    one_a_repo = failing.values("job__repo").annotate(latest=Max("pk")).values("latest")
    has_error = Q(pk__in=one_a_repo) | Q(error_code="diverged")
    rows = live.filter(has_error | Q(needs_attention=True)).annotate(shows_error=has_error)
    rows = rows.select_related("job__repo").defer("checks", "handled", "job__brief")
    return _section(rows.order_by("-pk"), 2 * SHOWN)


def _with_failed_dependencies(section: Section) -> Section:
    failed = defaultdict(list)
    for job in _jobs(status=Status.FAILED, dependents__in=section.items).annotate(waiter=F("dependents")):
        failed[job.waiter].append(job)
    for job in section.items:
        job.failed_dependencies = failed[job.pk]
    return section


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


def _failures() -> Section:
    """Returns groups of failed jobs, with the number of jobs as the total."""
    failed = Job.objects.filter(status=Status.FAILED, unread=True)
    by_cause = failed.values("fail_type").annotate(count=Count("pk"), newest=Max("pk"), oldest=Min("pk"))
    causes = list(by_cause.order_by("-newest"))
    shown = causes[:SHOWN] + causes[SHOWN:][-SHOWN:]
    recent = failed.order_by("-pk").values_list("pk", flat=True)[:SHOWN]
    ids = {*recent, *(cause[end] for cause in shown for end in ("newest", "oldest"))}
    named: dict[str, list[Job]] = defaultdict(list)
    runs = Run.objects.filter(job=OuterRef("pk"), reason=OuterRef("error")).order_by("-number")
    translated = Subquery(runs.values(text=KT(f"translations__{get_language()}"))[:1])
    error = Coalesce(translated, "error", output_field=TextField())
    for job in _jobs(pk__in=ids).annotate(error_start=Left(error, 201)):
        named[job.fail_type].append(job)
    groups = [
        Failures(cause["fail_type"], cause["count"], [*jobs[:-1][: FAILURES_NAMED - 1], jobs[-1]])
        for cause in shown
        if (jobs := named[cause["fail_type"]])
    ]
    return Section(groups, sum(cause["count"] for cause in causes))
