"""Joins a run's messages into one text in which each section stands once."""

from collections.abc import Iterator
from itertools import groupby

from jobs.reports.headings import Topic
from jobs.reports.lines import LineKind, ReportLine
from jobs.reports.message import Message, points_back
from jobs.reports.text import fold, unbold
from jobs.reports.wording import asks, refers_to_earlier

_TOPICS = (Topic.DECISIONS, Topic.ARTIFACTS)


def join_messages(messages: list[Message]) -> str:
    """Returns the messages without the sections and paragraphs that a later one repeats."""
    if len(messages) == 1:
        return messages[0].text
    dropped: list[set[int]] = [set() for _ in messages]
    for topic in _TOPICS:
        _drop_replaced(topic, messages, dropped)
    later: set[str] = set()
    for message, numbers in zip(reversed(messages), reversed(dropped), strict=True):
        parts = list(_parts(message))
        numbers.update(index for key, span in parts if key in later for index in span)
        later.update(key for key, _ in parts)
    return "\n\n".join(filter(None, map(without_lines, messages, dropped)))


def without_lines(message: Message, dropped: set[int]) -> str:
    if not dropped:
        return message.text
    runs = groupby(enumerate(message.lines), key=lambda each: each[0] in dropped)
    kept = ("\n".join(line.raw for _, line in run).strip("\n") for is_dropped, run in runs if not is_dropped)
    return "\n\n".join(text for text in kept if text.strip("-*_ \n"))


def _drop_replaced(topic: Topic, messages: list[Message], dropped: list[set[int]]) -> None:
    standing: list[tuple[set[int], range]] = []
    for message, numbers in zip(messages, dropped, strict=True):
        if message.replaces(topic):
            for earlier, span in standing:
                earlier.update(span)
            standing = []
        has_earlier = bool(standing)
        for section in message.sections_about(topic):
            span = message.span(section)
            adds_nothing = sum(bool(message.lines[index].text) for index in span) <= 2
            if has_earlier and points_back(section) and adds_nothing:
                numbers.update(span)
            else:
                standing.append((numbers, span))


def _parts(message: Message) -> Iterator[tuple[str, range]]:
    """Yields each other section under its heading's name, and each loose paragraph under its text."""
    lines = message.lines
    listed = {
        index for topic in _TOPICS for each in message.sections_about(topic) for index in message.span(each)
    }
    free = [index for index, line in enumerate(lines) if index not in listed]
    for index in free:
        line = lines[index]
        if (
            line.kind is LineKind.PROSE
            and not line.indent
            and (asks(line.text) or _stands_alone(lines, index))
        ):
            yield fold(line.text), range(index, index + 1)
    starts = [index for index in free if _is_title(lines[index])]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        span = range(start, next((index for index in range(start, end) if index in listed), end))
        content = [lines[index].text for index in span[1:] if lines[index].text]
        if not (content and refers_to_earlier(content[0])):
            yield "#" + fold(unbold(lines[start].text)).rstrip(":"), span


def _is_title(line: ReportLine) -> bool:
    return line.kind is LineKind.HEADING and not line.indent


def _stands_alone(lines: list[ReportLine], index: int) -> bool:
    around = [*lines[max(index - 1, 0) : index], *lines[index + 1 : index + 2]]
    return not lines[index].text.endswith((":", "：")) and all(not line.text for line in around)
