"""Describes a repo's human queue for the system prompt of every job."""

import os

from django.db.models import QuerySet

from ccbridge.core.text import shorten
from jobs.human_queue.markers import one_line
from jobs.human_queue.requests import allowance_left
from jobs.human_queue.sync import sync_repo
from jobs.models import Decision, DecisionStatus
from repos.models import Repo
from repos.settings import settings_of

_SECTION_CHARACTERS = 2300
_SECTIONS = {
    DecisionStatus.OPEN: "Open (do not wait for these)",
    DecisionStatus.ANSWERED: "Done (carry on from these)",
    DecisionStatus.DECLINED: "Declined (do not ask again)",
}


def queue_prompt(repo: Repo) -> str:
    """Lists the requests, newest first, in at most 8,000 characters. An empty queue gives an empty string."""
    file = settings_of(repo).human_queue
    requests = Decision.objects.filter(repo=repo).requests().order_by("-answered_at", "-pk")
    if not os.path.lexists(file) and not requests.exists():
        return ""
    sync_repo(repo)
    sections = [_section(heading, requests.filter(status=status)) for status, heading in _SECTIONS.items()]
    if not any(sections):
        return ""
    path = shorten(str(file), 500)
    preface = f"Requests to the owner so far. You may read them in full in {path}."
    allowance = f"New requests that this repo may still make today: {allowance_left(repo)}."
    return "\n\n".join(filter(None, ("# The human queue", preface, *sections, allowance)))


def _section(heading: str, requests: QuerySet[Decision]) -> str:
    lines, room = [], _SECTION_CHARACTERS
    for line in map(_line, requests[:100]):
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
