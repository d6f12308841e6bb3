"""Holds one message of a report, split into lines and sections."""

from collections.abc import Sequence
from dataclasses import dataclass

from jobs.reports.headings import Topic
from jobs.reports.lines import LineKind, ReportLine, read_lines
from jobs.reports.paths import names_file
from jobs.reports.sections import ReportSection, find_sections
from jobs.reports.sentences import asks_owner
from jobs.reports.text import storable
from jobs.reports.wording import asks, is_detail, refers_to_earlier


@dataclass(frozen=True)
class Message:
    text: str
    lines: list[ReportLine]
    sections: list[ReportSection]

    def sections_about(self, topic: Topic) -> list[ReportSection]:
        return [section for section in self.sections if section.heading.topic is topic]

    def replaces(self, topic: Topic) -> bool:
        """Returns whether a section replaces the earlier one. One that says "same as above" does not."""
        found = self.sections_about(topic)
        return bool(found) and not any(map(points_back, found))

    def span(self, section: ReportSection) -> range:
        """Returns the section's line numbers, without the prose that goes on after its content."""
        end, has_content = section.start + 1, bool(section.heading.rest)
        for index in range(section.start + 1, section.end):
            line = self.lines[index]
            if line.kind is LineKind.BLANK:
                continue
            if section.heading.topic is Topic.ARTIFACTS and _leaves_list(line):
                break
            if not has_content or _is_content(line, section):
                end, has_content = index + 1, True
        return range(section.start, end)


def read_messages(messages: Sequence[str]) -> list[Message]:
    texts = [text for message in messages if (text := _normalize(message))]
    return [Message(text, lines := read_lines(text), find_sections(lines)) for text in texts]


def points_back(section: ReportSection) -> bool:
    return bool(section.lines) and refers_to_earlier(section.lines[0].text)


def _normalize(message: str) -> str:
    return "\n".join(storable(message).replace("\ufeff", "").splitlines()).strip("\n").rstrip()


def _leaves_list(line: ReportLine) -> bool:
    return line.kind in (LineKind.PROSE, LineKind.HEADING) and not line.indent and asks_owner(line.text)


def _is_content(line: ReportLine, section: ReportSection) -> bool:
    if section.heading.topic is Topic.ARTIFACTS:
        return bool(line.indent) or line.kind in (LineKind.CODE, LineKind.ROW) or names_file(line)
    return line.kind is not LineKind.PROSE or bool(line.indent) or asks(line.text) or is_detail(line.text)
