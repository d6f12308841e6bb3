"""Makes a repo's requests and its two files agree.

`Decision.in_file` is the status that the file last showed, which tells whose change a difference is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from django.utils import timezone

from ccbridge.core import tasks
from ccbridge.core.language import gettext as _
from jobs.human_queue import files
from jobs.human_queue.answers import read_answer
from jobs.human_queue.batches import write_in_batches
from jobs.human_queue.document import (
    all_headings,
    entry_text,
    escape_body,
    heading_text,
    read_entries,
    with_blocks,
    with_marks,
)
from jobs.human_queue.markers import one_line
from jobs.human_queue.matching import ParsedEntry, first_reason, match, reason, stamp
from jobs.models import Decision, DecisionKind, DecisionStatus
from jobs.models.decision import IN_QUEUE
from repos.settings import RepoSettings

BY_HAND = "owner (in the file)"
# Named and not imported, since the services stand above this package.
_PASS_ON = "jobs.services.decisions.pass_on_file_answer"


@dataclass
class PendingWrites:
    """Lists the changes that have yet to be written to the queue file."""

    unmarked: list[tuple[ParsedEntry, Decision]] = field(default_factory=list)
    absent: list[Decision] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.unmarked or self.absent)

    @property
    def has_lost_entries(self) -> bool:
        return any(request.in_file for request in self.absent)


def import_edits(settings: RepoSettings, text: str) -> PendingWrites:
    """Stores the owner's edits. The file is parsed and compared outside any transaction."""
    entries = read_entries(text)
    # A question that was closed unanswered still has its entry, and can be answered there.
    requests = list(
        Decision.objects.filter(IN_QUEUE, repo_id=settings.id).exclude(status=DecisionStatus.REJECTED)
    )
    items, pending_writes, edits = match(entries, requests), PendingWrites(), []
    for item in items:
        if item.request and item.request.status == DecisionStatus.CLOSED and not item.is_settled:
            continue
        if item.request and _entry_is_stale(item, item.request):
            pending_writes.unmarked.append((item, item.request))
        elif item.request and (changes := _changes_in_file(item, item.request)):
            edits.append((item.request, changes))
    write_in_batches(edits, _store_edits)
    new = [_request_from_entry(settings, item) for item in items if not item.request]
    write_in_batches(new, Decision.objects.bulk_create)
    pending_writes.absent = _absent(requests, items, text)
    return pending_writes


def _store_edits(edits: Sequence[tuple[Decision, dict[str, object]]]) -> None:
    for request, changes in edits:
        # An answer that came in meanwhile stays, and has the sweep compare that request again.
        is_stored = Decision.objects.filter(pk=request.pk, status=request.status).update(**changes)
        if (
            is_stored
            and request.kind == DecisionKind.QUESTION
            and request.status == DecisionStatus.OPEN
            and "status" in changes
        ):
            tasks.enqueue(_PASS_ON, request.pk)


def _absent(requests: list[Decision], items: list[ParsedEntry], text: str) -> list[Decision]:
    """Returns the requests to add. The owner may delete settled entries, but an empty file gets them all."""
    shown = {item.request.pk for item in items if item.request}
    unshown = [
        request for request in requests if request.pk not in shown and request.status != DecisionStatus.CLOSED
    ]
    if not unshown or not text.strip():
        return unshown
    # A heading that is there but not understood, as in a comment, would be added again for ever.
    headings = all_headings(text)
    return [
        request
        for request in unshown
        if request.in_file != request.status
        or (
            request.status == DecisionStatus.OPEN and heading_text(request.key, request.title) not in headings
        )
    ]


def _entry_is_stale(item: ParsedEntry, request: Decision) -> bool:
    if request.status == DecisionStatus.OPEN or item.is_settled:
        return False
    # An empty box without our line under it is an editor's older copy, not a change of mind.
    is_old_copy = request.answered_by != BY_HAND and not item.is_stamped
    return is_old_copy or request.in_file != request.status


def _changes_in_file(item: ParsedEntry, request: Decision) -> dict[str, object]:
    status = item.entry.status or request.status
    wanted: dict[str, object] = {"status": status, "in_file": status}
    if status == DecisionStatus.OPEN:
        wanted.update(answer="", answered_by="", answered_at=None, passed_on=False)
        if request.is_owners_own:  # It is theirs to reword.
            wanted.update(key=item.key, title=item.title or request.title, body=item.plain_body)
    elif status != request.status:
        wanted.update(answer=_words(item, request), answered_by=BY_HAND, answered_at=timezone.now())
        wanted["passed_on"] = request.passed_on or request.status == DecisionStatus.CLOSED
    elif request.answered_by == BY_HAND:
        wanted["answer"] = _words(item, request) or request.answer
    return {name: value for name, value in wanted.items() if getattr(request, name) != value}


def _words(item: ParsedEntry, request: Decision) -> str:
    return read_answer(item, request) if request.kind == DecisionKind.QUESTION else reason(item, request)


def _request_from_entry(settings: RepoSettings, item: ParsedEntry) -> Decision:
    status = item.entry.status or DecisionStatus.OPEN
    request = Decision(repo_id=settings.id, kind="request", status=status, in_file=status)
    request.key, request.title, request.body = item.key, item.title, item.plain_body
    if item.is_settled:
        request.title = item.plain_title
        request.answer = first_reason(item, request)
        request.answered_by, request.answered_at = BY_HAND, timezone.now()
    return request


def write_pending(settings: RepoSettings, seen: files.FileSnapshot, pending_writes: PendingWrites) -> bool:
    """Updates the queue file. Returns False, having written nothing, if the file changed meanwhile."""
    marks = [(item.entry, request.status, stamp(request)) for item, request in pending_writes.unmarked]
    preface = [] if seen.text.strip() else [_preface(settings)]
    text = with_blocks(with_marks(seen.text, marks), [*preface, *map(_block, pending_writes.absent)])
    if not files.write(settings, settings.human_queue, seen, text):
        return False
    written = [*pending_writes.absent, *(request for _item, request in pending_writes.unmarked)]
    write_in_batches(written, _note_written)
    return True


def _note_written(requests: Sequence[Decision]) -> None:
    for status in {request.status for request in requests}:
        ids = [request.pk for request in requests if request.status == status]
        Decision.objects.filter(pk__in=ids).update(in_file=status)


def _preface(settings: RepoSettings) -> str:
    title = _("What only you can do for %(repo)s") % {"repo": settings.name}
    hint = _("Put x in a box when it is done, or - to decline it, and write any reason under the heading.")
    asked = _("For a question, write your answer under it and then put the x.")
    return f"# {title}\n\n{hint}\n{asked}"


def _block(request: Decision) -> str:
    text = entry_text(request.status, request.key, request.title, request.file_body or request.body)
    return text if request.status == DecisionStatus.OPEN else f"{text}\n\n{stamp(request)}"


def write_rejected(settings: RepoSettings) -> bool:
    """Appends the requests rejected since the last write. Returns False if it has to be tried again."""
    rejected = Decision.objects.filter(repo_id=settings.id, status=DecisionStatus.REJECTED)
    if not (new := list(rejected.filter(in_file=""))):
        return True
    seen = files.read(settings, settings.rejected_requests)
    blocks = map(_rejection, new if seen.identity else rejected.filter(pk__lte=new[-1].pk))
    preface = [] if seen.text.strip() else ["# " + _("Requests that were refused")]
    if not files.write(
        settings, settings.rejected_requests, seen, with_blocks(seen.text, [*preface, *blocks])
    ):
        return False
    write_in_batches(new, _note_written)
    return True


def _rejection(decision: Decision) -> str:
    heading = heading_text(decision.key if decision.kind == DecisionKind.REQUEST else "", decision.title)
    verdict = _("Refused on %(day)s (job %(job)s): %(reason)s") % {
        "day": timezone.localdate(decision.created_at).isoformat(),
        "job": decision.job_id or "-",
        "reason": one_line(decision.answer),
    }
    options = "\n".join(f"- {one_line(option)}" for option in decision.options)
    return "\n\n".join(filter(None, (f"## {heading}", verdict, escape_body(decision.body), options)))
