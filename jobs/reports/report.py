"""A report, put together from every would-be last message of a run."""

from collections.abc import Sequence
from dataclasses import dataclass

from jobs.reports.headings import Topic
from jobs.reports.lines import read_lines
from jobs.reports.paths import read_paths
from jobs.reports.questions import Question, read_questions
from jobs.reports.sections import Section, find_sections
from jobs.reports.text import storable


@dataclass(frozen=True)
class Report:
    text: str
    questions: tuple[Question, ...]
    artifacts: tuple[str, ...]


def read_report(messages: Sequence[str]) -> Report:
    """Join the messages, and take each section from the latest one that has it."""
    texts = [text for message in messages if (text := _tidy(message))]
    questions: tuple[Question, ...] = ()
    artifacts: tuple[str, ...] = ()
    for text in texts:
        sections = find_sections(read_lines(text))
        asked = _questions(sections)
        if asked or _about(Topic.DECISIONS, sections):
            questions = asked
        if listings := _about(Topic.ARTIFACTS, sections):
            artifacts = read_paths(listings)
    return Report("\n\n".join(texts), questions, artifacts)


def _tidy(message: str) -> str:
    return "\n".join(storable(message).replace("\ufeff", "").splitlines()).strip("\n").rstrip()


def _about(topic: Topic, sections: list[Section]) -> list[Section]:
    return [section for section in sections if section.heading.topic is topic]


def _questions(sections: list[Section]) -> tuple[Question, ...]:
    asking = (section for section in sections if section.heading.topic is not Topic.ARTIFACTS)
    return tuple(dict.fromkeys(question for each in asking for question in read_questions(each)))
