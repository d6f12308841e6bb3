"""Finds the refusals that the owner could lift, and the questions that ask for them."""

from collections.abc import Iterable

from jobs.models import Decision, DecisionKind, DecisionStatus, Denial, Job
from jobs.models.rights import Right, asks_for, asks_permission
from repos.settings import settings_of

_LATEST = 100


def outstanding(job: Job) -> list[Denial]:
    """Returns the latest denial of each kind, without those that the repo allows by now."""
    if not (denials := list(job.denials.order_by("-pk")[:_LATEST])):
        return []
    settings = settings_of(job.repo)
    granted = {*settings.allow, *map(str, settings.read_only_paths)}
    latest: dict[object, Denial] = {}
    for denial in denials:
        if not denial.rights:
            latest.setdefault(denial.command, denial)
        elif not {right.value for right in denial.rights} <= granted:
            latest.setdefault(tuple(denial.rights), denial)
    return sorted(latest.values(), key=lambda each: not each.rights)


def rights_of(denials: Iterable[Denial]) -> list[Right]:
    return list(dict.fromkeys(right for denial in denials for right in denial.rights))


def asked_for(question: Decision) -> list[Denial]:
    """Returns the refusals that an open question, such as "Allow zip?", asks the owner to lift."""
    is_open = question.kind == DecisionKind.QUESTION and question.status == DecisionStatus.OPEN
    if not (is_open and question.job and asks_permission(question.text)) or question.job.planning:
        return []
    return [each for each in outstanding(question.job) if asks_for(question.text, each.rights)]
