"""Answers the questions, permissions and requests that a job has put to the owner."""

from collections.abc import Collection, Mapping

from django.db import transaction
from django.utils import timezone

from ccbridge.core.actors import BRIDGE, CONFIGURE, Actor
from ccbridge.core.errors import Refusal, find
from ccbridge.core.language import gettext as _
from ccbridge.core.language import in_owners_language
from ccbridge.core.text import checked_text, shorten
from jobs import lifecycle
from jobs.human_queue import answer_request
from jobs.models import Decision, DecisionKind, DecisionStatus, Denial, EventKind, Job, Status
from jobs.models.decision import DecisionQuerySet
from jobs.models.rights import Right
from jobs.queue.endings import plan_question
from jobs.services import consent, denials, messages, plans, seen
from repos.services.grants import grant


def answer_decision(
    *,
    decision_id: int,
    text: str = "",
    decline: bool = False,
    remember: bool = False,
    expect_version: str = "",
    may_accept_plan: bool = True,
    by: Actor,
) -> Decision:
    """Stores the answer. Answering a job's last open question or permission resumes the job.

    The page turns `may_accept_plan` off, since it has a button for that.
    """
    by.require("write")
    decision = find(Decision.objects.select_related("repo"), decision_id)
    needs_text = decision.kind == DecisionKind.QUESTION and not decline
    text = checked_text(text, "answer", may_be_empty=not needs_text)
    if decision.kind == DecisionKind.PERMISSION:
        by.require("approve")
        decline = decline or not consent.grants(text)
    if decision.kind == DecisionKind.REQUEST:
        _require_open(decision)
        answer_request(decision=decision, text=text, decline=decline, by=by)
    elif decision.is_over_limit or (decision.key and decision.job_id is None):
        _answer_for_later_ticks(decision, text, decline, by)
    else:
        _answer(
            decision,
            text,
            decline,
            by,
            remember=remember,
            version=expect_version,
            may_accept_plan=may_accept_plan,
        )
    return find(Decision.objects.all(), decision_id)


@transaction.atomic
def accept_recommendations(
    *,
    job_id: int,
    among: Collection[int],
    versions: Mapping[int, str] | None = None,
    may_accept_plan: bool = True,
    by: Actor,
) -> Job:
    """Accepts the recommendations of the questions in `among`, which the owner has seen as in `versions`.

    Later ones stay open. If one has changed, none is accepted.
    """
    by.require("write")
    job = lifecycle.locked_job(job_id)
    shown = job.decisions.holding().filter(kind=DecisionKind.QUESTION, pk__in=among)
    for question in shown:
        seen.require_decision(question, (versions or {}).get(question.pk, ""))
    if not (questions := shown.exclude(recommended="")):
        raise Refusal("nothing_recommended", _("No open question has a recommendation; answer each one."))
    for question in questions:
        _answer(question, question.recommended, False, by, may_accept_plan=may_accept_plan)
    return lifecycle.get_job(job_id)


def allow_and_continue(*, denial_id: int, by: Actor) -> Job:
    """Widens the repo's rights by what a refusal suggested, and tells the job."""
    job_id = find(Denial.objects.all(), denial_id).job_id
    return allow_all_and_continue(job_id=job_id, among=[denial_id], by=by)


@transaction.atomic
def allow_all_and_continue(*, job_id: int, among: Collection[int], by: Actor) -> Job:
    """Lifts the refusals in `among`, which the owner has seen, or none of them, and tells the job once."""
    by.require(CONFIGURE)
    job = lifecycle.locked_job(job_id)
    refused = [find(job.denials.all(), pk) for pk in sorted(set(among))]
    if not refused or not all(denial.rights for denial in refused):
        raise _no_suggestion()
    commands = {right: denial.command for denial in refused for right in denial.rights}
    answered = [each.pk for each in job.decisions.holding() if _asks_only_for(each, commands)]
    _grant_rights(job, commands, by)
    decline_permissions(job, by=by)
    lead = _announcement(list(commands))
    settle(job.decisions.filter(pk__in=answered), DecisionStatus.ANSWERED, answer=lead, passed_on=True, by=by)
    if not job.decisions.holding().exists():
        pass_on_answers(job, may_accept_plan=False, by=by)
    messages.post(job, "\n\n".join([lead, *(denial.command for denial in refused)]), by=by)
    return lifecycle.get_job(job_id)


def _asks_only_for(question: Decision, rights: Collection[Right]) -> bool:
    wanted = denials.rights_of(denials.asked_for(question))
    return bool(wanted) and all(right in rights for right in wanted)


def _announcement(rights: list[Right]) -> str:
    values = ", ".join(right.value for right in rights)
    if len(rights) == 1 and rights[0].setting == "read_only_paths":
        return _("I have let you read %(path)s. Try this again and continue:") % {"path": values}
    return _("I have allowed “%(shape)s”. Try this again and continue:") % {"shape": values}


def decline_permissions(job: Job, *, by: Actor) -> None:
    """Declines the open permissions, since a message cannot resume a session that has a call waiting."""
    settle(job.decisions.filter(kind=DecisionKind.PERMISSION), DecisionStatus.DECLINED, by=by)


def close_open_decisions(job_id: int, *, by: Actor = BRIDGE, answer: str = "") -> None:
    """Ends a job's open questions and permissions without resuming it."""
    Decision.objects.filter(job_id=job_id).close(by=by, answer=answer)


def settle(
    decisions: DecisionQuerySet, status: str, *, answer: str = "", passed_on: bool = False, by: Actor
) -> int:
    return decisions.settle(status, answer=answer, passed_on=passed_on, by=by)


def pass_on_answers(job: Job, *, may_accept_plan: bool = True, by: Actor) -> bool:
    """Sends the answers that the job has not had yet as one message, and returns whether there were any."""
    given = [DecisionStatus.ANSWERED, DecisionStatus.DECLINED]
    unsent = job.decisions.filter(kind=DecisionKind.QUESTION, status__in=given, passed_on=False)
    if not (questions := list(unsent)):
        return False
    unsent.update(passed_on=True)
    if may_accept_plan and not job.decisions.holding().exists() and plans.is_accepted_by(job, questions):
        plans.accept(job)
    messages.post(job, "\n\n".join(map(_as_answer, questions)), by=by)
    return True


@transaction.atomic
def pass_on_file_answer(decision_id: int) -> None:
    """Resumes a tick if its last open question was answered in the file. The cluster runs this task."""
    question = Decision.objects.filter(pk=decision_id, job__isnull=False, passed_on=False).first()
    if question and question.job_id and question.status != DecisionStatus.OPEN:
        job, by = lifecycle.locked_job(question.job_id), Actor(question.answered_by, frozenset())
        lifecycle.log(
            job.pk, EventKind.NOTICE, _notice(question, question.status == DecisionStatus.DECLINED), by=by
        )
        if job.status != Status.CANCELLED and not job.decisions.holding().exists():
            pass_on_answers(job, may_accept_plan=False, by=by)


def _answer_for_later_ticks(question: Decision, text: str, decline: bool, by: Actor) -> None:
    """Stores the answer to a question that no job is waiting for."""
    status = DecisionStatus.DECLINED if decline else DecisionStatus.ANSWERED
    unchanged = Decision.objects.filter(pk=question.pk, status=question.status)
    answer = {"answer": text, "answered_by": by.name, "answered_at": timezone.now(), "passed_on": True}
    if not (question.awaits_answer and unchanged.update(status=status, in_file="", **answer)):
        raise _not_open()


def _as_answer(question: Decision) -> str:
    declined = "(declined) " if question.status == DecisionStatus.DECLINED else ""
    return f"Q: {question.title}\nA: {declined}{question.answer}".strip()


@transaction.atomic
def _answer(
    decision: Decision,
    text: str,
    decline: bool,
    by: Actor,
    *,
    remember: bool = False,
    version: str = "",
    may_accept_plan: bool,
) -> None:
    if decision.job_id is None:
        raise Refusal("job_deleted", _("Its job has been deleted; submit a new one."))
    job = lifecycle.locked_job(decision.job_id)
    decision.refresh_from_db()
    _require_open(decision)
    seen.require_decision(decision, version)
    status = DecisionStatus.DECLINED if decline else DecisionStatus.ANSWERED
    if decision.kind == DecisionKind.PERMISSION and not decline:
        _record_approval(job, decision, remember, by)
    settle(job.decisions.filter(pk=decision.pk), status, answer=text, by=by)
    lifecycle.log(job.pk, EventKind.NOTICE, _notice(decision, decline), by=by)
    if decision.call and decision.call.get("stopped"):
        messages.post(job, _about_stopped_call(decision, text, decline), by=by)
    if job.decisions.holding().exists():
        return
    if job.planning and not may_accept_plan and _leaves_plan_undecided(decision, text):
        _ask_approval(decision)
    elif not pass_on_answers(job, may_accept_plan=may_accept_plan, by=by):
        messages.requeue(job, by=by)


def _record_approval(job: Job, permission: Decision, remember: bool, by: Actor) -> None:
    if remember:
        _grant_permanently(job, permission, by)
    permission.remembered = remember
    permission.save(update_fields=["remembered"])


def _notice(decision: Decision, decline: bool) -> str:
    with in_owners_language():
        if decline:
            notice = _("declined: %(title)s")
        elif decision.kind != DecisionKind.PERMISSION:
            notice = _("answered: %(title)s")
        else:
            notice = _("allowed for good: %(title)s") if decision.remembered else _("allowed once: %(title)s")
    return notice % {"title": shorten(decision.title, 200)}


def _about_stopped_call(permission: Decision, text: str, decline: bool) -> str:
    """Returns the message that a session needs if the call is not waiting in it."""
    with in_owners_language():
        if decline:
            lead = _("I have declined this. Continue without it:")
        else:
            lead = _("I have permitted this. Make exactly the same call again and continue:")
    return f"{lead}\n\n{permission.title}\n\n{text}".strip()


def _leaves_plan_undecided(decision: Decision, text: str) -> bool:
    """Returns whether an answer settles a detail or agrees, and so gives the job nothing to revise."""
    if decision.kind != DecisionKind.QUESTION:
        return False
    agrees = text in decision.options or consent.is_plain_yes(text)
    return agrees and not consent.opens_with_no(text)


def _ask_approval(last: Decision) -> None:
    with in_owners_language():
        question = plan_question()
    Decision.objects.create(
        repo=last.repo,
        job=last.job,
        run=last.run,
        kind=DecisionKind.QUESTION,
        title=question.title,
        options=list(question.options),
        recommended=question.recommended or "",
    )


def _require_open(decision: Decision) -> None:
    if decision.status != DecisionStatus.OPEN:
        raise _not_open()


def _not_open() -> Refusal:
    return Refusal("not_open", _("This is no longer open; reply to the job to say more."))


def _grant_permanently(job: Job, decision: Decision, by: Actor) -> None:
    by.require(CONFIGURE)
    if not decision.rights:
        raise _no_suggestion()
    _grant_rights(job, dict.fromkeys(decision.rights, decision.title), by)


def _grant_rights(job: Job, commands: Mapping[Right, str], by: Actor) -> None:
    """Grants each right, and records the command that needed it."""
    for right, command in commands.items():
        why = _("Job %(id)s needed: %(command)s") % {"id": job.pk, "command": shorten(command, 500)}
        grant(repo=job.repo, setting=right.setting, value=right.value, why=why, by=by)


def _no_suggestion() -> Refusal:
    return Refusal("no_suggestion", _("No narrow rule would allow this; edit the repo's settings instead."))
