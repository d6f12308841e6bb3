"""Groups lines into paragraphs and lists, for the parts of a message that no heading explains."""

import re
from dataclasses import dataclass, field, replace

from jobs.reports.lines import LineKind, ReportLine
from jobs.reports.options import option_label
from jobs.reports.outline import OutlineEntry
from jobs.reports.sentences import asks_owner
from jobs.reports.text import fold, unbold
from jobs.reports.wording import is_detail

_MAX_ENTRY = 40
_APPROACH = re.compile(r"(?:approach|alternative|path|方法|方針) ?([a-h1-9])(?![a-z\d])")


@dataclass
class Block:
    """Holds a list, which has entries, or else a paragraph, a heading, code or a table."""

    lines: list[ReportLine]
    entries: list[OutlineEntry] = field(default_factory=list)

    @property
    def text(self) -> str:
        """Returns the words of a paragraph or heading. Code and quotations have none."""
        first = self.lines[0]
        is_prose = first.kind in (LineKind.PROSE, LineKind.HEADING) and not first.is_quoted
        return " ".join(line.text for line in self.lines) if is_prose and not self.entries else ""

    @property
    def is_heading(self) -> bool:
        return not self.entries and self.lines[0].kind is LineKind.HEADING


def read_blocks(lines: list[ReportLine]) -> list[Block]:
    lines = [line for line in lines if line.kind is not LineKind.BLANK]
    blocks: list[Block] = []
    index = 0
    while index < len(lines):
        line = lines[index]
        block = _list_at(lines, index) if _is_head(line) else Block([line])
        index += len(block.lines)
        if blocks and not block.entries and _continues(blocks[-1], line):
            blocks[-1].lines.append(line)
        else:
            blocks.append(block)
    return blocks


def label_of(line: ReportLine) -> str:
    """Returns the letter or digit of "Option A", "B)" or "Approach 2", or an empty string."""
    if line.kind is LineKind.CODE:
        return ""
    approach = _APPROACH.match(fold(unbold(line.text[:40])))
    return approach[1] if approach and line.kind is LineKind.HEADING else option_label(line.text)


def entry_asks(entry: OutlineEntry) -> bool:
    prose = [line for line in entry.under if line.kind in (LineKind.PROSE, LineKind.HEADING)]
    return any(asks_owner(line.text) for line in [entry.head, *prose] if not line.is_quoted)


def _continues(block: Block, line: ReportLine) -> bool:
    above = block.lines[-1]
    if block.entries or line.kind is not above.kind or line.is_quoted != above.is_quoted:
        return False
    is_wrapped = line.text[:1].islower() and not above.text.endswith(("?", ":", "."))
    return line.kind is LineKind.CODE or (line.kind is LineKind.PROSE and is_wrapped)


def _is_head(line: ReportLine) -> bool:
    return line.kind is LineKind.ITEM or bool(_position(line))


def _position(line: ReportLine) -> tuple[str, int] | None:
    """Returns the series that the line is numbered in, and its place there."""
    if label := label_of(line):
        return "label", ord(label[0])
    digits = re.search(r"\d+", fold(line.number))
    return ("number", int(digits[0])) if digits else None


def _list_at(lines: list[ReportLine], start: int) -> Block:
    entries: list[OutlineEntry] = []
    index = start
    while (following := _next_head(lines, index)) is not None:
        entries.append(_entry(lines[index:following]))
        index = following
    if not entries and lines[start].kind is not LineKind.ITEM:
        return Block([lines[start]])
    end = _end_of_last_entry(lines, index, entries)
    return Block(lines[start:end], [*entries, _entry(lines[index:end])])


def _entry(lines: list[ReportLine]) -> OutlineEntry:
    entry = OutlineEntry(lines[0], lines[1:])
    return replace(entry, asks=entry_asks(entry))


def _next_head(lines: list[ReportLine], index: int) -> int | None:
    head, position = lines[index], _position(lines[index])
    for at, line in enumerate(lines[index + 1 : index + _MAX_ENTRY], index + 1):
        if line.indent > head.indent + 1 or line.kind is LineKind.CODE:
            continue
        other = _position(line)
        if not position:
            return at if line.kind is LineKind.ITEM and not other else None
        if other and other[0] == position[0] and (line.kind is head.kind or other[0] == "label"):
            return at if other[1] == position[1] + 1 else None
    return None


def _end_of_last_entry(lines: list[ReportLine], index: int, earlier: list[OutlineEntry]) -> int:
    """Returns where the list ends. The last entry may hold as much loose prose as the others do."""
    head = lines[index]
    prose_left = max((sum(_is_loose(line, head) for line in each.under) for each in earlier), default=0)
    may_ask = any(each.asks for each in earlier)
    for at, line in enumerate(lines[index + 1 :], index + 1):
        if _is_loose(line, head):
            prose_left -= 1
            if prose_left < 0 or (asks_owner(line.text) and not may_ask):
                return at
        elif line.indent <= head.indent + 1 and line.kind is LineKind.ITEM and not _is_remark(line, head):
            return at
    return len(lines)


def _is_loose(line: ReportLine, head: ReportLine) -> bool:
    return line.kind not in (LineKind.ITEM, LineKind.CODE) and line.indent <= head.indent + 1


def _is_remark(item: ReportLine, head: ReportLine) -> bool:
    return (
        head.kind is not LineKind.ITEM
        or is_detail(item.text)
        or bool(_position(head) and not _position(item))
    )
