"""Files the requests that jobs make of the owner, and stores the owner's answers."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from ccbridge.core import reconnecting
from ccbridge.core.actors import BRIDGE, Actor
from ccbridge.core.clock import start_of_today
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.language import in_owners_language, translations_of
from ccbridge.core.phrases import gettext_noop, joined
from ccbridge.core.text import shorten, storable
from jobs import alerts, lifecycle
from jobs.human_queue.markers import fold, one_line
from jobs.human_queue.matching import MAX_KEY
from jobs.human_queue.sync import sync_repo
from jobs.models import Decision, DecisionKind, DecisionStatus, EventKind, Job
from repos.models import Repo
from repos.settings import settings_of

MAX_TITLE = 300
MAX_BODY = 20_000
_PLACEHOLDERS = {"n/a", "na", "none", "null", "tbd", "todo", "なし", "特になし", "未定"}


@dataclass(frozen=True)
class FilingResult:
    accepted: bool
    sentence: str
    """Tells the model what became of its request."""


def file_request(job: Job, arguments: Mapping[str, Any]) -> FilingResult:
    """Files or rejects a request. `arguments` are as the model sent them, and may have any shape."""
    sync_repo(job.repo)
    with in_owners_language():
        request, problem = _draft(job, arguments if isinstance(arguments, Mapping) else {})
    refusal = _accept_or_reject(job, request, problem or _duplicate_problem(request))
    sync_repo(job.repo)
    if refusal:
        return FilingResult(False, f"Refused: {refusal}")
    return FilingResult(
        True,
        f"Filed as `{request.key}`. Do not wait for it: do what you can without it, and mention it in your "
        "report. Later jobs are told what the owner answers.",
    )


def answer_request(*, decision: Decision, text: str, decline: bool, by: Actor) -> None:
    by.require("write")
    sync_repo(decision.repo)
    status = DecisionStatus.DECLINED if decline else DecisionStatus.ANSWERED
    still_open = Decision.objects.filter(pk=decision.pk, status=DecisionStatus.OPEN)
    if not still_open.update(status=status, answer=text, answered_by=by.name, answered_at=timezone.now()):
        raise Refusal("not_open", _("This request has been answered already; reload to see how."))
    sync_repo(decision.repo)


def allowance_left(repo: Repo) -> int:
    used = Decision.objects.filter(repo=repo, uses_allowance=True, created_at__gte=start_of_today())
    return max(0, settings_of(repo).daily_request_limit - used.count())


@reconnecting.atomic
def _accept_or_reject(job: Job, request: Decision, problem: str) -> str:
    """Stores the request, and returns why it was rejected, if it was."""
    lock_allowance(job)
    # Another job may just have filed the same. The owner's entries are too many to compare under the lock.
    duplicate = problem or _duplicate_problem(request, uses_allowance=True, status=DecisionStatus.OPEN)
    if refusal := duplicate or over_limit(job.repo):
        reject(job, request, refusal)
    else:
        _accept(job, request)
    return refusal


def lock_allowance(job: Job) -> None:
    """Locks the job and then its repo, in the same order as the end of a Run does."""
    lifecycle.locked_job(job.pk)
    Repo.objects.select_for_update(no_key=True).get(pk=job.repo_id)


def _draft(job: Job, arguments: Mapping[str, Any]) -> tuple[Decision, str]:
    """Returns the unsaved request and the reason why it is invalid, which is empty if it is valid."""
    key, title, why = (_text(arguments.get(name)) for name in ("key", "title", "why"))
    steps, minutes = _steps(arguments.get("steps")), one_line(_text(arguments.get("minutes")))
    parts = ((_("Why"), why, " "), (_("Steps"), steps, "\n\n"), (_("Minutes"), shorten(minutes, 40), " "))
    body = joined("\n\n", ("**" + label + f":**{gap}{text}" for label, text, gap in parts if text))
    request = Decision(repo=job.repo, job=job, run=job.runs.last(), kind=DecisionKind.REQUEST)
    request.key = re.sub(r"[\s:：*`~]+", "-", (key or title)[:MAX_KEY]).strip("-") or "request"
    request.title, request.body = shorten(one_line(title or key), MAX_TITLE), shorten(body, MAX_BODY)
    given = {
        gettext_noop("a title"): request.title,
        gettext_noop("why"): _has_content(why),
        gettext_noop("steps"): _has_content(steps),
    }
    if lacking := [name for name, text in given.items() if not text]:
        problem = gettext_noop("A request needs %(parts)s. Say why a person must do it, and how.")
        return request, problem % {"parts": joined(gettext_noop(" and "), lacking)}
    if len(body) > MAX_BODY:
        problem = gettext_noop("Why and steps may have %(limit)s characters in all; shorten them.")
        return request, problem % {"limit": f"{MAX_BODY:,}"}
    return request, ""


def _text(value: Any) -> str:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(filter(None, map(_text, value)))
    return "" if value is None or isinstance(value, bool) else storable(str(value)).strip()


def _steps(value: Any) -> str:
    if not isinstance(value, list):
        return _text(value)
    steps = (re.sub(r"^\d+[.)]\s+", "", step) for step in map(_text, value) if _has_content(step))
    return "\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1))


def _has_content(text: str) -> bool:
    return bool(re.search(r"[^\W_]", text)) and fold(text[:100]) not in _PLACEHOLDERS


def _duplicate_problem(request: Decision, **among: object) -> str:
    key, title = fold(request.key), fold(request.title)
    for earlier in (
        Decision.objects.filter(repo=request.repo, **among)
        .queued()
        .defer("body", "file_body")
        .order_by("-pk")
    ):
        if fold(earlier.key) == key or fold(earlier.title) == title:
            return _asked_before(earlier)
    return ""


def _asked_before(earlier: Decision) -> str:
    name = {"name": f"`{earlier.key}`" if earlier.key else gettext_noop("This")}
    if earlier.status == DecisionStatus.OPEN:
        return gettext_noop("%(name)s is already open. Do what you can without it.") % name
    if earlier.status == DecisionStatus.DECLINED:
        outcome = gettext_noop("%(name)s was declined. Do not ask again; find another way.") % name
    else:
        outcome = gettext_noop("%(name)s is already done. Carry on from there.") % name
    said = gettext_noop("The owner said: %(words)s") % {"words": shorten(one_line(earlier.answer), 500)}
    return joined(" ", [outcome, said]) if earlier.answer else outcome


def over_limit(repo: Repo) -> str:
    if allowance_left(repo):
        return ""
    limit = settings_of(repo).daily_request_limit
    return gettext_noop(
        "The daily limit of %(limit)s for this repo is reached. Do what you can without it; ask another day."
    ) % {"limit": limit}


def _accept(job: Job, request: Decision) -> None:
    request.uses_allowance, request.translations = True, translations_of(request.body)
    request.save()
    with in_owners_language():
        notice = _("request: %(key)s: %(title)s") % {"key": request.key, "title": request.title}
        title = _("A request for you: %(title)s") % {"title": request.title}
    lifecycle.log(job.pk, EventKind.NOTICE, notice)
    key, page = f"request-{job.key}-{request.pk}", f"/admin/jobs/decision/{request.pk}/change/"
    alerts.alert(job.repo, "decision", key=key, title=title, body=request.body.replace("**", ""), page=page)


def reject(job: Job, decision: Decision, refusal: str) -> None:
    same = {"key": decision.key, "title": decision.title, "body": decision.body, "answer": refusal}
    if job.decisions.filter(status=DecisionStatus.REJECTED, **same).exists():
        return
    decision.status, decision.answer = DecisionStatus.REJECTED, refusal
    decision.translations = translations_of(refusal)
    decision.answered_by, decision.answered_at = BRIDGE.name, timezone.now()
    decision.save()
    with in_owners_language():
        notice = _("rejected: %(title)s (%(why)s)") % {"title": shorten(decision.title, 200), "why": refusal}
    lifecycle.log(job.pk, EventKind.NOTICE, notice)
