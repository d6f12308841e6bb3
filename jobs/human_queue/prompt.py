"""Describes a repo's human queue to jobs: its requests to all, and its questions to routines."""

import os
from collections.abc import Callable

from django.db.models import QuerySet

from ccbridge.core.text import shorten
from jobs.human_queue.markers import one_line
from jobs.human_queue.requests import allowance_left
from jobs.human_queue.sync import sync_repo
from jobs.models import Decision, DecisionKind, DecisionStatus
from repos.models import Repo
from repos.settings import RepoSettings, settings_of

_SECTION_CHARACTERS = 2300
_ANSWER_CHARACTERS = 16_000
_SECTIONS = {
    DecisionStatus.OPEN: "Open (do not wait for these)",
    DecisionStatus.ANSWERED: "Done (carry on from these)",
    DecisionStatus.DECLINED: "Declined (do not ask again)",
}


def queue_prompt(repo: Repo, settings: RepoSettings | None = None) -> str:
    """Lists the requests, newest first, in at most 8,000 characters. An empty queue gives an empty string."""
    file = (settings or settings_of(repo)).human_queue
    requests = Decision.objects.filter(repo=repo).requests().order_by("-answered_at", "-pk")
    if not os.path.lexists(file) and not requests.exists():
        return ""
    sync_repo(repo)
    sections = [
        _section(heading, requests.filter(status=status), _line, _SECTION_CHARACTERS)
        for status, heading in _SECTIONS.items()
    ]
    if not any(sections):
        return ""
    path = shorten(str(file), 500)
    preface = f"Requests to the owner so far. You may read them in full in {path}."
    allowance = f"New requests that this repo may still make today: {allowance_left(repo)}."
    return "\n\n".join(filter(None, ("# The human queue", preface, *sections, allowance)))


def questions_prompt(repo: Repo) -> str:
    """Lists what became of the routines' questions, newest first, or returns an empty string."""
    asked = repo.decisions.order_by("-answered_at", "-pk")
    kept = asked.queued().filter(kind=DecisionKind.QUESTION)
    lists = {
        "Answered (act on these)": (kept.filter(status=DecisionStatus.ANSWERED), _ANSWER_CHARACTERS),
        "Declined (decide these yourself)": (
            kept.filter(status=DecisionStatus.DECLINED),
            _ANSWER_CHARACTERS // 2,
        ),
        "Open (do not wait for these)": (kept.filter(status=DecisionStatus.OPEN), _SECTION_CHARACTERS),
        "Over the limit (you may ask these another day)": (
            asked.over_limit().exclude(key=""),
            _SECTION_CHARACTERS,
        ),
    }
    sections = [_section(heading, rows, _question_line, room) for heading, (rows, room) in lists.items()]
    if not any(sections):
        return ""
    path = shorten(str(settings_of(repo).human_queue), 500)
    preface = f"Questions of earlier ticks. Do not ask them again. You may read them in full in {path}."
    return "\n\n".join(filter(None, (preface, *sections)))


def _question_line(question: Decision) -> str:
    line, answer = (
        f"- {shorten(one_line(question.title), 200)} ({question.status})",
        one_line(question.answer),
    )
    if question.status == DecisionStatus.REJECTED:
        return f"{line} {answer}"
    if answer and question.options and question.answer not in question.options:  # It may name one by letter.
        line += f". Options: {shorten(one_line(' / '.join(question.options)), 300)}"
    return f"{line}. The owner said: {shorten(answer, 2000)}" if answer else line


def _section(
    heading: str, requests: QuerySet[Decision], describe: Callable[[Decision], str], room: int
) -> str:
    lines = []
    for line in map(describe, requests[:200]):
        if (room := room - len(line) - 1) < 0:
            break
        lines.append(line)
    if rest := requests.count() - len(lines):
        lines.append(f"- and {rest} older")
    return "\n".join([f"{heading}:", *lines]) if lines else ""


def _line(request: Decision) -> str:
    name = ": ".join(filter(None, (shorten(request.key, 80), shorten(one_line(request.title), 120))))
    state = "done" if request.status == DecisionStatus.ANSWERED else request.status
    if request.answer:
        return f"- {name} ({state}). The owner said: {shorten(one_line(request.answer), 400)}"
    # In an entry that was ticked before we first saw it, the reason is somewhere in its text.
    is_unexplained = request.status != DecisionStatus.OPEN and not request.uses_allowance and request.body
    return f"- {name} ({state})" + (f". {shorten(one_line(request.body), 300)}" if is_unexplained else "")
