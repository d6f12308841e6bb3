"""Takes out of a report the sections that a page shows in another form, as cards and players."""

from collections.abc import Collection

from jobs.reports.headings import Topic
from jobs.reports.joining import without_lines
from jobs.reports.lines import LineKind, ReportLine
from jobs.reports.message import Message, read_messages
from jobs.reports.notes import MAX_NOTE, read_entries
from jobs.reports.questions import read_questions
from jobs.reports.sections import ReportSection
from jobs.reports.wording import says_none

_MAX_CHARACTERS = 30_000
_MAX_NONE = 30


def without_shown(report: str, *, titles: Collection[str], paths: Collection[str]) -> str:
    """Drops the sections of these questions and files, and those that only say "None".

    A section that holds any other question or file stays whole, and so does a very long report.
    """
    if len(report) > _MAX_CHARACTERS or not (messages := read_messages([report])):
        return report
    message = messages[0]
    dropped: set[int] = set()
    for section in _own_sections(message):
        if _says_only_none(message, section):
            dropped.update(message.span(section))
        elif section.heading.topic is Topic.ARTIFACTS:
            dropped.update(_listing_lines(message, section, paths))
        elif (asked := read_questions(section)) and all(each.title in titles for each in asked):
            dropped.update(message.span(section))
    return without_lines(message, dropped) if dropped else report


def without_sections(text: str) -> str:
    """Drops every section of decisions or artifacts, for an excerpt that leads to the whole."""
    for message in read_messages([text]):
        if dropped := {index for section in _own_sections(message) for index in message.span(section)}:
            return without_lines(message, dropped)
    return text


def _own_sections(message: Message) -> list[ReportSection]:
    sections = [*message.sections_about(Topic.DECISIONS), *message.sections_about(Topic.ARTIFACTS)]
    return [section for section in sections if section.heading.line.kind is not LineKind.ROW]


def _says_only_none(message: Message, section: ReportSection) -> bool:
    under = (message.lines[index].text for index in message.span(section)[1:])
    text = " ".join([section.heading.rest, *under]).strip()
    return not text or (len(text) <= _MAX_NONE and says_none(text))


def _listing_lines(message: Message, section: ReportSection, paths: Collection[str]) -> set[int]:
    """Returns the numbers of the lines that the players stand for. Loose sentences are not among them."""
    entries = read_entries(section, paths)
    if not entries or any(len(each.note) > MAX_NOTE or not set(each.paths) <= set(paths) for each in entries):
        return set()
    listed = {id(line) for entry in entries for line in entry.lines}
    loose = [line for line in section.lines if id(line) not in listed and _says_something(line)]
    span, kept = message.span(section), set(map(id, loose))
    is_in_heading = bool(section.heading.rest) and id(section.lines[0]) in kept
    if is_in_heading or any(line.kind is not LineKind.PROSE for line in loose):
        return set()
    return {index for index in span if id(message.lines[index]) not in kept}


def _says_something(line: ReportLine) -> bool:
    is_frame = line.kind is LineKind.TABLE_HEAD or line.raw.lstrip().startswith(("```", "~~~"))
    return not is_frame and any(map(str.isalnum, line.text)) and not line.text.endswith((":", "："))
