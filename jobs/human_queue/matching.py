"""Which request an entry of the file stands for, and what the owner wrote on it."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass

from django.utils import timezone

from ccbridge.core.text import shorten
from jobs.human_queue.document import Entry, heading_text, inert
from jobs.human_queue.spelling import (
    REASON_IN_TITLE,
    REASON_LINE,
    VERDICT,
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
class Item:
    """An entry with its heading taken apart."""

    entry: Entry
    key: str
    title: str
    remark: str
    """What stands before the key, less any verdict."""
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
    """The line that records an answer given elsewhere than in the file."""
    at = timezone.localtime(request.answered_at).strftime("%Y-%m-%d %H:%M")
    answer = shorten(one_line(request.answer), 2000)
    return f"> cc-bridge, {at}, {one_line(request.answered_by)}" + (f": {answer}" if answer else "")


def match(entries: Sequence[Entry], requests: Sequence[Decision]) -> list[Item]:
    """One item for each request that the file shows, and one, with no `request`, for each new entry."""
    keys = {fold(request.key) for request in requests if request.key}
    items = _without_copies([_take_apart(entry, keys) for entry in entries])
    _pair(items, requests, lambda key, title: f"{fold(key)}:{fold(title)}")
    _pair(items, requests, lambda key, title: fold(key))
    _pair(items, requests, lambda key, title: fold(title))
    _pair_extended(items, requests)
    return items


def _take_apart(entry: Entry, keys: Container[str]) -> Item:
    heading = entry.heading[:_MAX_HEADING]
    if item := _at_known_key(entry, heading, keys):
        return item
    remark = ""
    if (verdict := VERDICT.match(heading)) and heading[verdict.end() :]:
        remark, heading = verdict["aside"] or "", heading[verdict.end() :]
    key, title = [*_COLON.split(heading, maxsplit=1), ""][:2]
    if len(key) > MAX_KEY or REASON_IN_TITLE.search(key + ":") or not (title.strip() or fold(key) in keys):
        key, title = "", heading
    return Item(entry, key.strip(" \t\u3000*`~"), title.strip() or key, remark)


def _at_known_key(entry: Entry, heading: str, keys: Container[str]) -> Item | None:
    """Only a ticked entry has words before its key: on an open one they would be a key of their own."""
    start = 0
    for colon in list(_COLON.finditer(heading))[: 1 if entry.status == DecisionStatus.OPEN else 4]:
        if fold(key := heading[start : colon.start()]) in keys:
            return Item(entry, key.strip(), heading[colon.end() :].strip(), bare_reason(heading[:start]))
        start = colon.end()
    return None


def _without_copies(items: list[Item]) -> list[Item]:
    """Of an entry that was copied, say to a list of finished things, the ticked copy counts."""
    kept: dict[tuple[str, str], Item] = {}
    for item in items:
        name = fold(item.key), fold(item.plain_title)
        if name not in kept or item.is_settled:
            kept[name] = item
    return list(kept.values())


def _unpaired(items: list[Item], requests: Sequence[Decision]) -> list[Decision]:
    taken = {item.request.pk for item in items if item.request}
    return [request for request in requests if request.pk not in taken]


def _pair(items: list[Item], requests: Sequence[Decision], name: Callable[[str, str], str]) -> None:
    free = defaultdict(list)
    for request in _unpaired(items, requests):
        free[name(request.key, request.title)].append(request)
    free.pop("", None)
    for item in items:
        for title in (item.title, item.plain_title):
            found = free.get(name(item.key, title))
            if found and not item.request and not _succeeds(item, found[-1]):
                item.request = found.pop()


def _succeeds(item: Item, request: Decision) -> bool:
    """Whether this is a new entry under the key of a settled one."""
    is_settled = request.status != DecisionStatus.OPEN
    return is_settled and not item.is_settled and fold(request.title) not in fold(item.title)


def _pair_extended(items: list[Item], requests: Sequence[Decision]) -> None:
    """The owner's own entry is still itself when its heading grows: saved half typed, or given a reason."""
    own = (request for request in _unpaired(items, requests) if not request.uses_allowance)
    free = {fold(heading_text(request.key, request.title)): request for request in own}
    for item in (item for item in items if free and not item.request):
        heading = fold(heading_text(item.key, item.title))
        for start in (heading[:length] for length in range(min(len(heading), MAX_KEY), 0, -1)):
            if start in free and (item.is_settled or free[start].status == DecisionStatus.OPEN):
                item.request = free.pop(start)
                break


def reason(item: Item, request: Decision) -> str:
    """All that the entry says beyond the request itself, and any line labelled as a reason."""
    asked = {fold(line) for line in f"{request.body}\n{inert(request.body)}".split("\n")}
    parts = [item.remark.rstrip(":： "), _after_title(item, request.title)]
    for line in item.plain_body.split("\n"):
        if fold(line) not in asked or (not request.uses_allowance and REASON_LINE.match(line)):
            parts.append(unlabelled(line))
    return "\n".join(filter(None, parts))


def first_reason(item: Item, request: Decision) -> str:
    """For an entry that is ticked when first seen, where nothing tells the request from the reason."""
    if stamped := [found["answer"] or "" for found in _STAMP.finditer(item.entry.body)]:
        return stamped[-1]
    is_one_line = request.status == DecisionStatus.DECLINED and "\n" not in request.body
    return reason(item, request) or (unlabelled(request.body) if is_one_line else "")


def _after_title(item: Item, title: str) -> str:
    written, title = one_line(item.title), one_line(title)
    if written.casefold().startswith(title.casefold()):
        return bare_reason(written[len(title) :])
    return "" if fold(written) in (fold(title), fold(item.key)) else bare_reason(written.replace(title, ""))
