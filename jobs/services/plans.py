"""Decides whether the answers to a plan let its job go ahead and write."""

from collections.abc import Sequence

from jobs.models import Decision, DecisionKind, DecisionStatus, Job
from jobs.reports.approvals import asks_to_go_ahead
from jobs.services import consent


def asks_approval(question: Decision) -> bool:
    """Returns whether a question asks to go ahead, as opposed to settling a detail of the plan."""
    return asks_to_go_ahead(question.title, question.options)


def own_options(question: Decision) -> list[str]:
    """Returns a question's options without those that the page's two buttons for a plan stand for."""
    if not asks_approval(question):
        return question.options
    buttons = ("revise the plan", "計画を見直す")
    words = {option: consent.without_label(option) for option in question.options}
    return [
        option for option, said in words.items() if not consent.is_plain_yes(said) and said not in buttons
    ]


def accept(job: Job) -> None:
    Job.objects.filter(pk=job.pk).update(planning=False)


def is_accepted_by(job: Job, answered: Sequence[Decision]) -> bool:
    """Returns whether these answers, with the earlier ones to the same report, accept the plan.

    A no to a detail does not hold the plan back if the question whether to go ahead has its own answer.
    """
    if not job.planning or any(each.status == DecisionStatus.DECLINED for each in answered):
        return False
    given = job.decisions.filter(
        kind=DecisionKind.QUESTION,
        status__in=[DecisionStatus.ANSWERED, DecisionStatus.DECLINED],
        run__in=[each.run_id for each in answered],
    )
    questions = {*answered, *given}
    approvals = [each for each in questions if asks_approval(each)]
    latest = max((each.run_id or 0 for each in approvals), default=0)
    deciding = [each for each in approvals if (each.run_id or 0) == latest] or questions
    return not any(map(_says_no, deciding))


def _says_no(question: Decision) -> bool:
    return question.status == DecisionStatus.DECLINED or consent.opens_with_no(
        question.answer, question.options
    )
