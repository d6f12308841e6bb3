"""Finds the entries in the text of human-queue.md, and adds to it without changing a byte of the rest."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from jobs.human_queue.markers import one_line, status_of
from jobs.models import DecisionStatus

MARKS: dict[str, str] = {DecisionStatus.OPEN: " ", DecisionStatus.ANSWERED: "x", DecisionStatus.DECLINED: "-"}
_LINE = re.compile(r"[^\r\n]+")
_NEWLINE = re.compile(r"\r\n|\r|\n")
_HEADING = re.compile(r"\ufeff?\s*(?P<level>[#＃]{1,6})\s")
_ENTRY = re.compile(
    r"\ufeff?\s*(?P<level>[#＃]{1,6})\s*(?:[-*]\s|\d{1,4}\.\s|\*\*)?"
    r"\\?[\[［【「](?P<mark>[^\[\]［］【】「」\\]{0,9})\\?[\]］】」](?P<heading>.*)"
)
_OPENER = re.compile(r"\ufeff?\s*(?P<opener>```|~~~|<!--)(?P<rest>.*)")
_CLOSERS = {"```": "```", "~~~": "~~~", "<!--": "-->"}


@dataclass
class QueueEntry:
    level: int
    status: DecisionStatus | None
    heading: str
    """Holds the text that follows the checkbox."""
    mark_span: tuple[int, int]
    body_start: int
    end: int
    """Holds the offset at which the entry's last line of text ends."""
    body: str = ""


def read_entries(text: str) -> list[QueueEntry]:
    entries: list[QueueEntry] = []
    current = None
    for line, is_quoted in _lines(text):
        if not is_quoted and (entry := _entry_at(line, current)):
            entries.append(current := entry)
        elif current and not is_quoted and _ends(current.level, line[0]):
            current = None
        elif current and line[0].strip():
            current.end = line.end()
    for entry in entries:
        entry.body = _NEWLINE.sub("\n", text[entry.body_start : entry.end]).strip()
    return entries


def _lines(text: str) -> Iterator[tuple[re.Match[str], bool]]:
    """Yields each line and whether it is in a code block or a comment. An unclosed one hides nothing."""
    last = {closer: text.rfind(closer) for closer in _CLOSERS.values()}
    closer = ""
    for line in _LINE.finditer(text):
        if closer:
            closer = "" if closer in line[0] else closer
            yield line, True
            continue
        if (opened := _opened_by(line[0])) and last[opened] > line.end():
            closer = opened
        yield line, bool(closer)


def _opened_by(line: str) -> str:
    """Returns the marker that closes the block that starts on this line, or an empty string."""
    if not (found := _OPENER.match(line)):
        return ""
    closer = _CLOSERS[found["opener"]]
    return "" if closer in found["rest"].lstrip("`~") else closer


def _entry_at(line: re.Match[str], current: QueueEntry | None) -> QueueEntry | None:
    if not (found := _ENTRY.match(line[0])) or not (heading := found["heading"].strip()):
        return None
    level, status = len(found["level"]), status_of(found["mark"])
    is_label = status is None and (len(found["mark"].strip()) > 1 or heading.startswith("("))
    is_step = current and level > current.level and not re.match(r"[^\s:：]+\s?[:：]", heading)
    if is_label or is_step:
        return None
    start, end = found.span("mark")
    return QueueEntry(
        level, status, heading, (line.start() + start, line.start() + end), line.end(), line.end()
    )


def _ends(level: int, line: str) -> bool:
    heading = _HEADING.match(line)
    return bool(heading and len(heading["level"]) <= level) or line.strip() == "---"


def escape_body(body: str) -> str:
    """Escapes text from a model so that it can neither be an entry nor end or hide one."""
    body = _NEWLINE.sub("\n", body)
    risky = {
        line.start()
        for line, is_quoted in _lines(body)
        if _ENTRY.match(line[0]) or (not is_quoted and (_opened_by(line[0]) or _ends(2, line[0])))
    }
    return _LINE.sub(lambda line: "\\" + line[0].lstrip() if line.start() in risky else line[0], body)


def heading_text(key: str, title: str) -> str:
    return ": ".join(filter(None, (key, one_line(title))))


def all_headings(text: str) -> set[str]:
    """Returns the heading of every entry, including those in code blocks and comments."""
    return {found["heading"].strip() for line in _LINE.findall(text) if (found := _ENTRY.match(line))}


def entry_text(status: str, key: str, title: str, body: str) -> str:
    return f"## [{MARKS[status]}] {heading_text(key, title)}\n\n{escape_body(body)}".rstrip()


def with_marks(text: str, marks: Iterable[tuple[QueueEntry, str, str]]) -> str:
    """Sets each entry's checkbox to the given status, and appends a line to the entry."""
    gap, parts, position = _newline(text) * 2, [], 0
    for entry, status, note in sorted(marks, key=lambda mark: mark[0].end):
        start, end = entry.mark_span
        parts += [text[position:start], MARKS[status], text[end : entry.end], gap + note]
        position = entry.end
    return "".join(parts) + text[position:]


def with_blocks(text: str, blocks: Iterable[str]) -> str:
    """Appends paragraphs, in the file's own line endings."""
    if not (added := "\n\n".join(blocks)):
        return text
    ending = _NEWLINE.sub("\n", text[-4:]) if text.lstrip("\ufeff") else "\n\n"
    gap = "\n" * max(0, 2 - (len(ending) - len(ending.rstrip("\n"))))
    return text + f"{gap}{added}\n".replace("\n", _newline(text))


def _newline(text: str) -> str:
    return found[0] if (found := _NEWLINE.search(text)) else "\n"
