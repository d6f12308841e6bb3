"""Builds a report from every message with which the model tried to end a run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from jobs.reports.headings import Topic
from jobs.reports.lines import read_lines
from jobs.reports.paths import read_paths
from jobs.reports.questions import Question, read_questions
from jobs.reports.sections import ReportSection, find_sections
from jobs.reports.text import storable
from jobs.reports.wording import asks, refers_to_earlier


@dataclass(frozen=True)
class Report:
    text: str
    questions: tuple[Question, ...]
    artifacts: tuple[str, ...]


def read_report(messages: Sequence[str]) -> Report:
    """Joins the messages, and takes each section from the latest one that has it."""
    texts = [text for message in messages if (text := _normalize(message))]
    questions: dict[Question, None] = {}
    artifacts: tuple[str, ...] = ()
    for text in texts:
        sections = find_sections(read_lines(text))
        if _replaces(Topic.DECISIONS, sections):
            questions.clear()
        questions.update(dict.fromkeys(_questions(sections, has_earlier=bool(questions))))
        paths = read_paths(_sections_about(Topic.ARTIFACTS, sections))
        if paths or _replaces(Topic.ARTIFACTS, sections):
            artifacts = paths
    return Report("\n\n".join(texts), tuple(questions), artifacts)


def _normalize(message: str) -> str:
    return "\n".join(storable(message).replace("\ufeff", "").splitlines()).strip("\n").rstrip()


def _sections_about(topic: Topic, sections: list[ReportSection]) -> list[ReportSection]:
    return [section for section in sections if section.heading.topic is topic]


def _replaces(topic: Topic, sections: list[ReportSection]) -> bool:
    """Returns whether a section replaces the earlier one. One that says "same as above" does not."""
    found = _sections_about(topic, sections)
    openings = (section.lines[0].text for section in found if section.lines)
    return bool(found) and not any(map(refers_to_earlier, openings))


def _questions(sections: list[ReportSection], *, has_earlier: bool) -> Iterator[Question]:
    for section in sections:
        if section.heading.topic is not Topic.ARTIFACTS:
            found = read_questions(section)
            yield from (each for each in found if not (has_earlier and _is_back_reference(each)))


def _is_back_reference(question: Question) -> bool:
    return refers_to_earlier(question.title) and not question.options and not asks(question.body)
