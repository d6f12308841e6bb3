"""Builds a report from every message with which the model tried to end a run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import takewhile

from jobs.reports.closing import read_closing
from jobs.reports.disk import IsFile
from jobs.reports.headings import Topic
from jobs.reports.joining import join_messages
from jobs.reports.lines import ReportLine
from jobs.reports.message import Message, read_messages
from jobs.reports.paths import read_paths
from jobs.reports.questions import Question, read_questions
from jobs.reports.sections import ReportSection
from jobs.reports.sentences import asks_again
from jobs.reports.wording import asks, refers_to_earlier

_SAME_QUESTION = 0.8
_MAX_COMPARED = 10


@dataclass(frozen=True)
class Report:
    text: str
    questions: tuple[Question, ...]
    artifacts: tuple[str, ...]


def read_report(messages: Sequence[str]) -> Report:
    """Joins the messages, and takes each section from the latest one that has it."""
    read = read_messages(messages)
    return Report(join_messages(read), _questions(read), _artifacts(read, None))


def read_artifacts(messages: Sequence[str], is_file: IsFile) -> tuple[str, ...]:
    """Returns the report's artifacts, reading each name as the longest one that `is_file` accepts."""
    return _artifacts(read_messages(messages), is_file)


def _artifacts(messages: list[Message], is_file: IsFile | None) -> tuple[str, ...]:
    for message in reversed(messages):
        paths = read_paths(message.sections_about(Topic.ARTIFACTS), is_file)
        if paths or message.replaces(Topic.ARTIFACTS):
            return paths
    return ()


def _questions(messages: list[Message]) -> tuple[Question, ...]:
    questions: list[Question] = []
    for message in messages:
        if message.replaces(Topic.DECISIONS):
            questions = []
        headed, closing = _questions_in(message)
        headed = [each for each in headed if not (questions and _is_back_reference(each))]
        repeated = {each for each in questions[-_MAX_COMPARED:] if _is_among(each, closing)}
        questions = [each for each in questions if each not in repeated]
        questions += [*headed, *closing]
    return tuple(dict.fromkeys(questions))


def _questions_in(message: Message) -> tuple[list[Question], list[Question]]:
    """Returns the questions under the message's headings, and those with which it closes."""
    closing = read_closing(list(_after_decisions(message)))
    used = {id(line) for line in closing.lines}
    headed = [
        question
        for section in message.sections
        if section.heading.topic is not Topic.ARTIFACTS
        for question in read_questions(_before_closing(section, used, message))
    ]
    new = (each for each in closing.questions if not (asks_again(each.title) or _is_among(each, headed)))
    return headed, list(new) if headed else closing.questions


def _after_decisions(message: Message) -> Iterator[ReportLine]:
    """Yields the lines after the last decisions section, without the lists of artifacts."""
    decisions = [each for each in message.sections_about(Topic.DECISIONS) if not _is_empty(each)]
    skipped = {
        index for section in message.sections_about(Topic.DECISIONS) for index in message.span(section)
    }
    for section in message.sections_about(Topic.ARTIFACTS):
        skipped.update(message.span(section))
    start = decisions[-1].end if decisions else 0
    yield from (line for index, line in enumerate(message.lines[start:], start) if index not in skipped)


def _is_empty(section: ReportSection) -> bool:
    return not read_questions(section)


def _before_closing(section: ReportSection, used: set[int], message: Message) -> ReportSection:
    """Returns the section up to where the closing questions begin."""
    if id(message.lines[section.start]) in used:
        return replace(section, lines=[])
    return replace(section, lines=list(takewhile(lambda line: id(line) not in used, section.lines)))


def _is_among(question: Question, others: list[Question]) -> bool:
    titles = (other.title for other in others[-_MAX_COMPARED:])
    return any(SequenceMatcher(None, question.title, title).ratio() > _SAME_QUESTION for title in titles)


def _is_back_reference(question: Question) -> bool:
    return refers_to_earlier(question.title) and not question.options and not asks(question.body)
