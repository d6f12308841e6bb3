"""Counts what needs the owner, for the badge on the app's icon."""

from django.db.models import Q

from jobs.merging.pull_requests.polling import OWNER_MUST_MEND
from jobs.models import (
    Decision,
    DecisionKind,
    DecisionStatus,
    Hold,
    Job,
    MachineHold,
    PullRequest,
    Push,
    QueuedMerge,
    Status,
    Wait,
)


def count_needs() -> int:
    """Counts what the inbox lists above the work in progress. A job counts once, for however many reasons."""
    jobs = Job.objects.order_by()
    unmerged = jobs.filter(status=Status.DONE, has_unmerged_commits=True)
    pulls = PullRequest.objects.exclude(job__status__in=[Status.CANCELLED, Status.MERGED]).order_by()
    reasons = [
        jobs.asking(),
        jobs.behind_failure(),
        jobs.unread_reports(),
        jobs.filter(status=Status.FAILED, unread=True),
        unmerged.exclude(pk__in=QueuedMerge.objects.pending().values("job")),
    ]
    pulls = pulls.filter(Q(needs_attention=True) | Q(error_code__in=[*OWNER_MUST_MEND, "diverged"]))
    needy_jobs = pulls.values("job").union(*(rows.values("pk") for rows in reasons))
    requests = Decision.objects.filter(status=DecisionStatus.OPEN, kind=DecisionKind.REQUEST)
    failed_pushes = Push.objects.to_retry().order_by().values("repo").distinct()
    holds = (each.objects.filter(reason__in=[Wait.LOGIN, Wait.RESTART]) for each in (Hold, MachineHold))
    return sum(
        rows.count() for rows in (needy_jobs, requests, Decision.objects.set_aside(), failed_pushes, *holds)
    )
