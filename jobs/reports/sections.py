"""Finds where a report's sections begin and end."""

import re
from dataclasses import dataclass, field, replace
from itertools import takewhile

from jobs.reports.headings import Heading, Topic, read_heading
from jobs.reports.lines import LineKind, ReportLine, read_line
from jobs.reports.options import option_label
from jobs.reports.text import EXTENSION, fold
from jobs.reports.wording import asks, is_detail, is_question

_LOOKAHEAD = 8


@dataclass
class ReportSection:
    heading: Heading
    start: int  # The index of its heading among the message's lines.
    end: int
    lines: list[ReportLine] = field(default_factory=list)

    def add(self, line: ReportLine) -> None:
        if self.lines or line.kind is not LineKind.BLANK:
            self.lines.append(line)


def find_sections(lines: list[ReportLine]) -> list[ReportSection]:
    """Returns the sections that may hold questions or artifacts."""
    sections: list[ReportSection] = []
    current: ReportSection | None = None
    for index, line in enumerate(lines):
        heading = read_heading(line)
        ahead = lines[index : index + _LOOKAHEAD]
        if heading and current and _answers(heading, current):
            sections.pop()
            current = None
        elif heading and _opens(heading, current, ahead):
            current = _start(heading, index)
            sections.append(current)
        elif current and _ends(current, heading, ahead):
            current = None
        elif current:
            current.add(line)
            current.end = index + 1
    return sections


def _answers(heading: Heading, section: ReportSection) -> bool:
    """Returns true for "Answer: …" after "Question: …", which repeats what the owner asked."""
    return (fold(section.heading.name), fold(heading.name)) in (("question", "answer"), ("質問", "回答"))


def _ends(section: ReportSection, heading: Heading | None, ahead: list[ReportLine]) -> bool:
    return _is_next_in_outline(ahead[0], section) or bool(heading and _closes(heading, section, ahead))


def _start(heading: Heading, index: int) -> ReportSection:
    section = ReportSection(heading, index, index + 1)
    section.add(replace(read_line(heading.rest), indent=heading.line.indent))
    return section


def _opens(heading: Heading, current: ReportSection | None, ahead: list[ReportLine]) -> bool:
    if heading.topic in (None, Topic.OTHER):
        return False
    if current is None or current.heading.line.kind is LineKind.ROW:
        return True
    if current.heading.topic is Topic.DECISIONS:
        # "Question: …" or "Deliverables: WAV or FLAC?" is part of the list it stands in.
        if heading.topic is Topic.ARTIFACTS:
            is_subject = not _is_peer(heading, current.heading) and _leads_to_question(ahead)
            return not (asks(heading.rest) or is_subject or _is_item_of(heading, current))
        return heading.topic is Topic.DECISIONS and _is_peer(heading, current.heading)
    if current.heading.topic is Topic.ARTIFACTS and heading.topic is not Topic.DECISIONS:
        return not _is_item_of(heading, current)
    return True


def _is_item_of(heading: Heading, section: ReportSection) -> bool:
    return heading.line.kind is LineKind.ITEM and not _is_peer(heading, section.heading)


def _is_peer(heading: Heading, opening: Heading) -> bool:
    if heading.style == "#":
        return opening.style != "#" or heading.line.level <= opening.line.level
    return heading.style == opening.style and heading.line.indent <= opening.line.indent


def _closes(heading: Heading, section: ReportSection, ahead: list[ReportLine]) -> bool:
    line, opening = heading.line, section.heading
    if not _is_peer(heading, opening):
        stands_alone = not heading.rest and line.kind is not LineKind.ITEM and not line.indent
        return heading.topic is Topic.OTHER and stands_alone and not _leads_to_question(ahead)
    if opening.topic is Topic.ARTIFACTS:
        if heading.topic is None and heading.style == "【" and re.search(EXTENSION, heading.rest):
            return False  # The brackets begin a file's name.
        return heading.topic is Topic.OTHER or heading.style not in (":", "**") or _is_bold_title(heading)
    if heading.style == "#":
        return not _continues_in_hashes(heading, section)
    if heading.topic is Topic.OTHER:
        return not asks(heading.rest)
    return not _continues(heading, section, ahead)


def _is_bold_title(heading: Heading) -> bool:
    """Returns whether this is a bold title, as opposed to a bold path or the label of one."""
    return heading.line.kind is LineKind.HEADING and not any(sign in heading.line.text for sign in "./")


def _continues_in_hashes(heading: Heading, section: ReportSection) -> bool:
    """Returns whether a heading as big as the section's own is nevertheless one of its questions."""
    if heading.topic is Topic.OTHER or (section.lines and section.lines[0].style != "#"):
        return False
    line = heading.line
    renumbered = bool(line.number) and not section.heading.line.number
    return is_question(line.text) or renumbered or section.heading.style != "#"


def _continues(heading: Heading, section: ReportSection, ahead: list[ReportLine]) -> bool:
    """Returns whether a label that looks like the section's own heading belongs inside the section."""
    line = heading.line
    if not section.lines or is_detail(line.text) or option_label(line.text):
        return True
    renumbered = bool(line.number) and not section.heading.line.number
    return renumbered or asks(line.text) or _leads_to_question(ahead)


def _leads_to_question(ahead: list[ReportLine]) -> bool:
    under = takewhile(lambda line: line.kind is not LineKind.HEADING, ahead[1:])
    texts = (line.text[-300:] for line in (ahead[0], *under) if line.kind is not LineKind.CODE)
    return any(is_question(text) or option_label(text) for text in texts)


def _is_next_in_outline(line: ReportLine, section: ReportSection) -> bool:
    """Returns whether a report written as one table or nested list has moved on to its next entry."""
    opening = section.heading.line
    if opening.kind is LineKind.ROW:
        return True
    if not (line.kind is opening.kind is LineKind.ITEM and section.lines):
        return False
    is_nested = section.lines[0].indent > opening.indent + 1
    return is_nested and line.indent <= opening.indent and not asks(line.text)
