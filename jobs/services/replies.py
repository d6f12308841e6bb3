"""Sends the owner's reply to a job."""

from collections.abc import Iterable

from django.db import transaction

from ccbridge.core.actors import Actor
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.text import checked_text
from jobs import lifecycle
from jobs.models import Decision, DecisionKind, DecisionStatus, EventKind, Job, Status
from jobs.services import consent, messages, plans, seen
from jobs.services.attachments import find_attachments
from jobs.services.decisions import decline_permissions, pass_on_answers, settle
from jobs.services.inputs import checked_inputs, replace_inputs
from jobs.services.submit import checked_effort, checked_model


def reply(
    *,
    job_id: int,
    text: str,
    attachments: Iterable[int] = (),
    inputs: Iterable[str] | None = None,
    keep_open: bool = False,
    model: str = "",
    effort: str = "",
    may_accept_plan: bool = True,
    expect_version: str = "",
    by: Actor,
) -> Job:
    """Resumes the job's session, or steers it if it is running.

    A reply settles nothing that was asked after `expect_version`, the job as its writer saw it.
    """
    by.require("write")
    files = find_attachments(attachments)
    text = checked_text(text, "reply", may_be_empty=bool(files) or inputs is not None)
    patterns = None if inputs is None else checked_inputs(job_id, list(inputs))
    model, effort = checked_model(model), checked_effort(effort)
    with transaction.atomic():
        job = lifecycle.locked_job(job_id)
        if messages.already_posted(by):
            return job
        _require_not_stopping(job)
        news = "" if patterns is None else replace_inputs(job, patterns)
        _switch_model(job, model or job.model, effort or job.effort, by)
        if job.decisions.filter(passed_on=False).exists():  # Most replies have none, and are sooner for it.
            _settle_decisions(
                job, text, keep_open or bool(news and not text), may_accept_plan, expect_version, by
            )
        messages.post(job, "\n\n".join(filter(None, (text, news))), attachments=files, by=by)
    return lifecycle.get_job(job_id)


@transaction.atomic
def decide_plan(*, job_id: int, go_ahead: bool, text: str = "", expect_version: str = "", by: Actor) -> Job:
    """Lets the job carry out its plan or has it revise the plan, whatever the note `text` says."""
    by.require("write")
    note = checked_text(text, "reply", may_be_empty=True)
    job = lifecycle.locked_job(job_id)
    if messages.already_posted(by):
        return job
    seen.require_job(job, expect_version)
    if not job.planning or not job.decisions.holding().filter(kind=DecisionKind.QUESTION).exists():
        raise seen.job_changed()
    if go_ahead:
        plans.accept(job)
    choice = _("Go ahead") if go_ahead else _("Revise the plan")
    return reply(job_id=job_id, text=f"{choice}\n\n{note}".strip(), may_accept_plan=False, by=by)


def _require_not_stopping(job: Job) -> None:
    if job.cancel_requested_by:
        raise Refusal("stopping", _("The job is being stopped; send this again in a moment."))


def _switch_model(job: Job, model: str, effort: str, by: Actor) -> None:
    if (model, effort) == (job.model, job.effort):
        return
    job.model, job.effort, earlier_effort = model, effort, job.effort
    job.save(update_fields=["model", "effort"])
    names = {"model": model or _("the repo's"), "effort": effort or _("the repo's")}
    notice = _("Model: %(model)s. Effort: %(effort)s.") % names
    if effort != earlier_effort and job.status == Status.RUNNING:
        notice += " " + _("The effort changes when this turn has ended.")
    lifecycle.log(job.pk, EventKind.NOTICE, notice, by=by)


def _settle_decisions(
    job: Job, text: str, keep_open: bool, may_accept_plan: bool, expect_version: str, by: Actor
) -> None:
    """Declines an open permission, passes on earlier answers, and lets the reply answer open questions."""
    if job.decisions.holding().filter(kind=DecisionKind.PERMISSION).exists():
        seen.require_job(job, expect_version)
    decline_permissions(job, by=by)
    may_accept_plan = may_accept_plan and not consent.opens_with_no(text)
    pass_on_answers(job, may_accept_plan=may_accept_plan, by=by)
    if not keep_open and not seen.has_changed(job, expect_version):
        answered = _answer_questions(job, text, by)
        if may_accept_plan and answered and plans.is_accepted_by(job, answered):
            plans.accept(job)


def _answer_questions(job: Job, text: str, by: Actor) -> list[Decision]:
    """Gives every open question the same answer, and returns those questions."""
    ids = list(job.decisions.holding().filter(kind=DecisionKind.QUESTION).values_list("pk", flat=True))
    questions = job.decisions.filter(pk__in=ids)
    settle(questions, DecisionStatus.ANSWERED, answer=text, passed_on=True, by=by)
    return list(questions)
