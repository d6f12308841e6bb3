"""Groups a section's lines into entries, each of which is a line and the lines under it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from jobs.reports.lines import LineKind, ReportLine
from jobs.reports.options import option_label, read_option
from jobs.reports.sentences import asks_again, is_idle, is_stem
from jobs.reports.text import fold, unbold
from jobs.reports.wording import asks, introduces_questions, is_detail, is_question, says_none

_ROW_NUMBER = re.compile(r"[#qQ]?\d{0,3}\.?")
_OPTION_COLUMN = re.compile(r"options?|choices?|案|選択肢|候補")
_REQUEST_START = re.compile(r"(?:Also|Please (?:pick|choose|decide|confirm) (?!one|which))|また|さらに")


@dataclass
class OutlineEntry:
    head: ReportLine
    under: list[ReportLine] = field(default_factory=list)
    asks: bool = False  # In its head, or in the prose under it.
    is_none: bool = False
    is_lead_in: bool = False
    labels: set[str] = field(default_factory=set)

    def add(self, line: ReportLine) -> None:
        self.under.append(line)
        if label := option_label(line.text):
            self.labels.add(label)
        if line.kind is LineKind.PROSE and not self.asks:
            self.asks = asks(line.text)


def outline(lines: list[ReportLine]) -> list[OutlineEntry]:
    entries: list[OutlineEntry] = []
    listed = [
        line for line in without_tables(lines) if line.kind is not LineKind.PROSE or not is_idle(line.text)
    ]
    for index, line in enumerate(listed):
        if entries and not (
            _starts_entry(line, entries[-1]) or _heads_new_options(listed, index, entries[-1])
        ):
            entries[-1].add(line)
        elif line.kind is not LineKind.BLANK:
            entries.append(_entry(line))
    return entries


def _entry(head: ReportLine) -> OutlineEntry:
    lead_in = head.kind is not LineKind.ITEM and not head.number and introduces_questions(head.text)
    none = bool(head.text) and says_none(head.text)
    return OutlineEntry(head, asks=asks(head.text) and not lead_in, is_none=none, is_lead_in=lead_in)


def _starts_entry(line: ReportLine, entry: OutlineEntry) -> bool:
    if line.kind in (LineKind.BLANK, LineKind.CODE, LineKind.TABLE_HEAD):
        return False
    if entry.is_none:
        return True
    if is_detail(line.text) and not _is_next_item(line, entry):
        return False
    if option_label(line.text):
        return _is_lettered_question(line, entry)
    if entry.head.kind is LineKind.ITEM and line.indent > entry.head.indent + 1:
        return False
    if line.kind is LineKind.HEADING:
        return _heading_starts_entry(line, entry)
    if line.kind is LineKind.ITEM:
        return _item_starts_entry(line, entry)
    return _prose_starts_entry(line, entry)


def _is_next_item(line: ReportLine, entry: OutlineEntry) -> bool:
    """Returns true for "2. Background: red or blue?", which only looks like a detail of the item above."""
    head = entry.head
    if not (line.kind is head.kind and line.indent <= head.indent):
        return False
    return bool(line.number) or (line.kind is LineKind.ITEM and entry.asks and is_question(line.text))


def _heads_new_options(lines: list[ReportLine], index: int, entry: OutlineEntry) -> bool:
    """Returns whether the option labels start again under this line, which makes it another question."""
    line = lines[index]
    if len(entry.labels) < 2 or not line.text or line.kind is LineKind.CODE:
        return False
    if is_detail(line.text) or option_label(line.text) or line.indent > entry.head.indent + 1:
        return False
    following = next((each.text for each in lines[index + 1 : index + 3] if each.text), "")
    return option_label(following) in ("a", "1")


def _is_lettered_question(line: ReportLine, entry: OutlineEntry) -> bool:
    lettered_list = entry.is_lead_in or (option_label(entry.head.text) and entry.asks)
    return bool(lettered_list) and line.indent <= entry.head.indent and is_question(line.text)


def _heading_starts_entry(line: ReportLine, entry: OutlineEntry) -> bool:
    head = entry.head
    if line.number or head.kind is not LineKind.HEADING:
        return bool(line.number) or not head.number or entry.asks
    is_smaller = line.style != head.style or line.level > head.level
    return not is_smaller or (entry.asks and is_question(line.text))


def _item_starts_entry(line: ReportLine, entry: OutlineEntry) -> bool:
    head = entry.head
    if head.kind is LineKind.ITEM:
        if head.number and not line.number:
            return entry.asks and is_question(line.text)
        return bool(head.number or not line.number or is_question(line.text) or not entry.asks)
    if is_stem(head.text):
        return False
    if entry.is_lead_in:
        return True
    if line.indent > head.indent + 1 and entry.asks:
        return False
    if head.number and not line.number:
        return entry.asks and is_question(line.text)
    if asks(line.text):
        return True
    is_topic = head.kind is LineKind.PROSE and not entry.asks and not entry.under
    return is_topic and bool(line.number) and not read_option(line.text).marked and _ends(head)


def _ends(line: ReportLine) -> bool:
    return line.text.endswith((".", "。"))


def _prose_starts_entry(line: ReportLine, entry: OutlineEntry) -> bool:
    if line.indent > entry.head.indent + 1 or asks_again(line.text):
        return False
    if entry.is_lead_in:
        return asks(line.text)
    if entry.head.kind is LineKind.HEADING:
        return False
    above = entry.under[-1] if entry.under else entry.head
    if not above.text and not entry.labels and _REQUEST_START.match(line.text):
        return asks(line.text)
    is_wrapped = line.text[:1].islower() and above.text and not is_question(above.text[-9:])
    return entry.asks and is_question(line.text) and not is_wrapped


def without_tables(lines: list[ReportLine]) -> Iterator[ReportLine]:
    """Turns a table of questions or options into the equivalent list."""
    columns: list[str] = []
    for line in lines:
        if line.kind is LineKind.TABLE_HEAD:
            columns = [unbold(cell)[:60] for cell in line.cells]
        elif line.kind is LineKind.ROW:
            yield from _row_as_lines(line, columns)
        else:
            yield line


def _row_as_lines(row: ReportLine, columns: list[str]) -> Iterator[ReportLine]:
    names = iter(columns)
    cells = [(next(names, ""), unbold(cell)) for cell in row.cells]
    cells = [(name, cell) for name, cell in cells if cell.strip("-–— ")]
    if len(cells) > 1 and _ROW_NUMBER.fullmatch(cells[0][1]):
        cells.pop(0)
    if not cells:
        return
    (column, first), rest = cells[0], cells[1:]
    if re.fullmatch("[A-H]", first) and rest:
        first = f"{first}. {rest.pop(0)[1]}"
    is_option = option_label(first) or _OPTION_COLUMN.fullmatch(fold(column))
    indent = row.indent + (4 if is_option else 0)
    number = "" if is_option else "#"
    yield replace(row, kind=LineKind.ITEM, raw=f"- {first}", text=first, indent=indent, number=number)
    for name, cell in rest:
        text = f"{name}: {cell}" if name else cell
        yield ReportLine(LineKind.PROSE, f"  {text}", text, indent + 2)
