"""Matches the file's entries to requests, and extracts what the owner wrote on them."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass

from django.utils import timezone

from ccbridge.core.text import shorten
from jobs.human_queue.document import QueueEntry, escape_body, heading_text
from jobs.human_queue.markers import (
    REASON_IN_TITLE,
    REASON_LINE,
    STATUS_WORD,
    bare_reason,
    fold,
    one_line,
    unlabelled,
)
from jobs.models import Decision, DecisionStatus

MAX_KEY = 200
_MAX_HEADING = 4000
_COLON = re.compile(r"[:：](?!//)")
_STAMP = re.compile(r"> cc-bridge, \d{4}-\d\d-\d\d \d\d:\d\d, .*?(?:: (?P<answer>.*))?$", re.MULTILINE)


@dataclass
class ParsedEntry:
    """Holds an entry with its heading split into parts."""

    entry: QueueEntry
    key: str
    title: str
    remark: str
    """Holds the text before the key, without any status word."""
    request: Decision | None = None

    @property
    def is_stamped(self) -> bool:
        return bool(_STAMP.search(self.entry.body))

    @property
    def is_settled(self) -> bool:
        return self.entry.status in (DecisionStatus.ANSWERED, DecisionStatus.DECLINED)

    @property
    def plain_title(self) -> str:
        return REASON_IN_TITLE.split(self.title, maxsplit=1)[0].strip() or self.title

    @property
    def plain_body(self) -> str:
        return _STAMP.sub("", self.entry.body).strip()


def stamp(request: Decision) -> str:
    """Returns the line that records an answer given elsewhere than in the file."""
    at = timezone.localtime(request.answered_at).strftime("%Y-%m-%d %H:%M")
    answer = shorten(one_line(request.answer), 2000)
    return f"> cc-bridge, {at}, {one_line(request.answered_by)}" + (f": {answer}" if answer else "")


def match(entries: Sequence[QueueEntry], requests: Sequence[Decision]) -> list[ParsedEntry]:
    """Returns an item for each request that the file shows, and one with no `request` for each new entry."""
    keys = {fold(request.key) for request in requests if request.key}
    items = _without_duplicates([_parse_heading(entry, keys) for entry in entries])
    _pair(items, requests, lambda key, title: f"{fold(key)}:{fold(title)}")
    _pair(items, requests, lambda key, title: fold(key))
    _pair(items, requests, lambda key, title: fold(title))
    _pair_extended(items, requests)
    return items


def _parse_heading(entry: QueueEntry, keys: Container[str]) -> ParsedEntry:
    heading = entry.heading[:_MAX_HEADING]
    if item := _at_known_key(entry, heading, keys):
        return item
    remark = ""
    if (status_word := STATUS_WORD.match(heading)) and heading[status_word.end() :]:
        remark, heading = status_word["aside"] or "", heading[status_word.end() :]
    key, title = [*_COLON.split(heading, maxsplit=1), ""][:2]
    if len(key) > MAX_KEY or REASON_IN_TITLE.search(key + ":") or not (title.strip() or fold(key) in keys):
        key, title = "", heading
    return ParsedEntry(entry, key.strip(" \t\u3000*`~"), title.strip() or key, remark)


def _at_known_key(entry: QueueEntry, heading: str, keys: Container[str]) -> ParsedEntry | None:
    """Splits the heading at a known key.

    Words may precede the key only on a ticked entry, since on an open one they would be a key of their own.
    """
    start = 0
    for colon in list(_COLON.finditer(heading))[: 1 if entry.status == DecisionStatus.OPEN else 4]:
        if fold(key := heading[start : colon.start()]) in keys:
            return ParsedEntry(
                entry, key.strip(), heading[colon.end() :].strip(), bare_reason(heading[:start])
            )
        start = colon.end()
    return None


def _without_duplicates(items: list[ParsedEntry]) -> list[ParsedEntry]:
    """Drops duplicates. If an entry was copied, say to a list of finished things, the ticked copy counts."""
    kept: dict[tuple[str, str], ParsedEntry] = {}
    for item in items:
        name = fold(item.key), fold(item.plain_title)
        if name not in kept or item.is_settled:
            kept[name] = item
    return list(kept.values())


def _unpaired(items: list[ParsedEntry], requests: Sequence[Decision]) -> list[Decision]:
    taken = {item.request.pk for item in items if item.request}
    return [request for request in requests if request.pk not in taken]


def _pair(items: list[ParsedEntry], requests: Sequence[Decision], name: Callable[[str, str], str]) -> None:
    free = defaultdict(list)
    for request in _unpaired(items, requests):
        free[name(request.key, request.title)].append(request)
    free.pop("", None)
    for item in items:
        for title in (item.title, item.plain_title):
            found = free.get(name(item.key, title))
            if found and not item.request and not _reuses_settled_key(item, found[-1]):
                item.request = found.pop()


def _reuses_settled_key(item: ParsedEntry, request: Decision) -> bool:
    """Returns whether this is a new entry under the key of a settled one."""
    is_settled = request.status in (DecisionStatus.ANSWERED, DecisionStatus.DECLINED)
    return is_settled and not item.is_settled and fold(request.title) not in fold(item.title)


def _pair_extended(items: list[ParsedEntry], requests: Sequence[Decision]) -> None:
    """Matches the owner's own entries whose headings have grown, having been half typed or given a reason."""
    own = (request for request in _unpaired(items, requests) if request.is_owners_own)
    free = {fold(heading_text(request.key, request.title)): request for request in own}
    for item in (item for item in items if free and not item.request):
        heading = fold(heading_text(item.key, item.title))
        for start in (heading[:length] for length in range(min(len(heading), MAX_KEY), 0, -1)):
            if start in free and (item.is_settled or free[start].status == DecisionStatus.OPEN):
                item.request = free.pop(start)
                break


def reason(item: ParsedEntry, request: Decision) -> str:
    """Returns all that the entry says beyond the request itself, and any line labelled as a reason."""
    asked = {fold(line) for line in f"{request.body}\n{escape_body(request.body)}".split("\n")}
    parts = heading_remarks(item, request)
    for line in item.plain_body.split("\n"):
        if fold(line) not in asked or (not request.uses_allowance and REASON_LINE.match(line)):
            parts.append(unlabelled(line))
    return "\n".join(filter(None, parts))


def heading_remarks(item: ParsedEntry, request: Decision) -> list[str]:
    return [item.remark.rstrip(":： "), _after_title(item, request.title)]


def first_reason(item: ParsedEntry, request: Decision) -> str:
    """Guesses the reason on an entry that is ticked when first seen, with no request to compare it to."""
    if stamped := [found["answer"] or "" for found in _STAMP.finditer(item.entry.body)]:
        return stamped[-1]
    is_one_line = request.status == DecisionStatus.DECLINED and "\n" not in request.body
    return reason(item, request) or (unlabelled(request.body) if is_one_line else "")


def _after_title(item: ParsedEntry, title: str) -> str:
    written, title = one_line(item.title), one_line(title)
    if written.casefold().startswith(title.casefold()):
        return bare_reason(written[len(title) :])
    return "" if fold(written) in (fold(title), fold(item.key)) else bare_reason(written.replace(title, ""))
