"""Puts a routine's questions to the owner once, and keeps them in the human queue for later ticks."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Q

from ccbridge.core.language import gettext as _
from ccbridge.core.language import in_owners_language
from ccbridge.core.text import shorten
from ccbridge.core.tokens import digest
from jobs import alerts, lifecycle
from jobs.human_queue.answers import entry_body
from jobs.human_queue.markers import fold, one_line
from jobs.human_queue.requests import lock_allowance, over_limit, reject
from jobs.human_queue.sync import sync_repo
from jobs.models import Decision, DecisionStatus, EventKind, Job
from jobs.models.rights import asks_for
from jobs.reports.approvals import asks_to_accept_plan, asks_to_go_ahead, without_label


def save_questions(job: Job, questions: Sequence[Decision]) -> None:
    """Saves a report's new questions. A routine's count toward the daily limit, and none is asked twice."""
    with transaction.atomic():
        if job.routine_id and questions:
            _save_for_routine(job, questions)
        else:
            for question in questions:
                question.save()


def _save_for_routine(job: Job, questions: Sequence[Decision]) -> None:
    lock_allowance(job)
    go_aheads, overflow = _go_aheads(job, questions), []
    for question in questions:
        # A plan cannot go ahead unless the owner is asked.
        if any(question is each for each in go_aheads):
            _accept(question)
        elif _put_to_owner(job, question):
            overflow.append(question)
    if overflow:
        _alert_overflow(job, overflow)
    transaction.on_commit(lambda: sync_repo(job.repo), robust=True)


def _go_aheads(job: Job, questions: Sequence[Decision]) -> Sequence[Decision]:
    """Returns the questions whose answer accepts a plan. If none says so, the first stands for it."""
    if not job.planning:
        return []
    named = [each for each in questions if asks_to_go_ahead(each.title, each.options)]
    return named or ([] if job.decisions.holding().filter(key="").exists() else questions[:1])


def _put_to_owner(job: Job, question: Decision) -> bool:
    """Saves the question unless it repeats one, and returns whether it is newly over the limit."""
    if not (asks_permission(job, question) or asks_to_accept_plan(question.title, question.options)):
        if earlier := _same_among(Q(pk__in=job.repo.decisions.queued()), question):
            _note_repeat(job, earlier)
            return False
        question.key = "q-" + digest(repr((question.title, question.body, question.options)))[:6]
        with in_owners_language():
            question.file_body = entry_body(question)
    waiting = _same_among(Q(pk__in=job.repo.decisions.over_limit()), question)
    if refusal := over_limit(job.repo):
        if waiting:
            _note_repeat(job, waiting)
        else:
            reject(job, question, refusal)
        return not waiting
    if waiting:
        job.repo.decisions.filter(pk=waiting.pk).update(passed_on=True)
    # One that was closed unanswered hands over its entry in the file.
    job.repo.decisions.filter(key=question.key, status=DecisionStatus.CLOSED).update(key="")
    _accept(question)
    return False


def asks_permission(job: Job, question: Decision) -> bool:
    """Returns whether a question such as "Allow `zip`?" asks for what the policy has refused the job."""
    return any(asks_for(question.text, denial.rights) for denial in job.denials.all())


def _accept(question: Decision) -> None:
    question.uses_allowance = True
    question.save()


def _same_among(condition: Q, question: Decision) -> Decision | None:
    """Returns the latest with the same title, unless that offered a wholly different choice."""
    title, options = _title(question), _options(question)
    for earlier in Decision.objects.filter(condition).defer("body", "file_body").order_by("-pk"):
        offered = _options(earlier)
        if _title(earlier) == title and (options & offered or not options or not offered):
            return earlier
    return None


def _title(decision: Decision) -> str:
    return fold(decision.title)


def _options(decision: Decision) -> set[str]:
    return {fold(without_label(option)) for option in decision.options}


def _note_repeat(job: Job, earlier: Decision) -> None:
    with in_owners_language():
        notice = _("not asked again (%(status)s): %(title)s") % {
            "status": earlier.get_status_display(),
            "title": shorten(earlier.title, 200),
        }
    if earlier.answer and earlier.status != DecisionStatus.REJECTED:
        notice += f" → {shorten(one_line(earlier.answer), 200)}"
    lifecycle.log(job.pk, EventKind.NOTICE, notice)


def _alert_overflow(job: Job, questions: Sequence[Decision]) -> None:
    with in_owners_language():
        title = _("Questions over the daily limit: %(title)s") % {"title": job.title}
    key, body = f"overflow-{job.key}-{questions[0].run_id}", "\n".join(each.title for each in questions)
    alerts.alert(job.repo, "decision", key=key, title=title, body=body)
