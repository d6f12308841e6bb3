"""Extracts the questions that a section asks."""

import re
import textwrap
from dataclasses import dataclass, replace
from itertools import takewhile

from jobs.reports.alternatives import split_alternatives, stated_options
from jobs.reports.headings import Topic
from jobs.reports.lines import LineKind, ReportLine
from jobs.reports.options import (
    Option,
    is_recommendation,
    option_label,
    read_option,
    recommended_among,
    split_inline,
    split_list,
)
from jobs.reports.outline import OutlineEntry, outline
from jobs.reports.sections import ReportSection
from jobs.reports.sentences import asks_again, asks_owner, is_stem
from jobs.reports.text import unbold
from jobs.reports.wording import (
    asks,
    concerns_only_the_rest,
    is_detail,
    makes_exception,
    offers_choice,
    says_none,
)

MAX_TITLE = 200
_MAX_PLAIN_OPTION = 40
_STATEMENT = re.compile(r"^(?:it|this|that|the|there|i|we)\b|(?:[.。]|です|ます|ました)$", re.I)
_EXPLANATION = re.compile(r"(?:it|this|that|the \w+|there) (?:is|are|was|has|\w+ed)\b", re.I)
_PLAN = re.compile(r"(?:approve|proceed with) (?:the|this) plan|この(?:計画|手順|方針)で", re.I)
_YES_OR_NO = re.compile(r"(?:yes|no)\b|はい|いいえ", re.IGNORECASE)


@dataclass(frozen=True)
class Question:
    title: str
    body: str
    options: tuple[str, ...]
    recommended: str | None


def read_questions(section: ReportSection) -> list[Question]:
    questions: list[Question] = []
    # After "None", or under a heading such as "Blockers", only what plainly asks is a question.
    must_ask = section.heading.topic is Topic.MIXED
    context = ""
    entries = outline(section.lines)
    for entry, following in zip(entries, [*entries[1:], None], strict=False):
        if _is_nothing(entry):
            denies_all = entry.is_none and not concerns_only_the_rest(entry.head.text)
            must_ask = must_ask or (denies_all and not questions)
        elif following and _only_introduces(entry, following):
            context = markdown([replace(entry.head, raw=entry.head.text), *entry.under])
        else:
            question = read_question(entry, section.heading.name, context)
            if not must_ask or _plainly_asks(entry, question, section.heading.topic):
                questions.append(question)
            context = ""
    return questions


def _texts(entry: OutlineEntry) -> list[str]:
    return [line.text for line in entry.under if line.text and line.kind is not LineKind.CODE]


def _is_nothing(entry: OutlineEntry) -> bool:
    """Returns true for "None", and for a subheading with only "None" under it."""
    if entry.is_none:
        return True
    texts = _texts(entry)
    if not entry.head.text:
        return not texts
    is_group = entry.head.kind is LineKind.HEADING and not entry.asks
    return is_group and len(texts) == 1 and says_none(texts[0])


def _only_introduces(entry: OutlineEntry, following: OutlineEntry) -> bool:
    head = entry.head
    if head.kind is LineKind.ITEM or entry.asks or any(line.kind is LineKind.ITEM for line in entry.under):
        return False
    if entry.is_lead_in:
        return not following.is_none
    return following.head.kind is LineKind.ITEM and not head.number


def _plainly_asks(entry: OutlineEntry, question: Question, topic: Topic | None) -> bool:
    texts = [entry.head.text, *_texts(entry)]
    if (question.recommended and len(question.options) > 1) or len(entry.labels) > 1:
        return True
    if topic is Topic.MIXED:
        return any(map(asks_owner, texts))
    return any(asks(text) or makes_exception(text) for text in texts)


def read_question(entry: OutlineEntry, section_name: str, context: str) -> Question:
    title, under = _title(entry, section_name)
    options, rest = _listed_options(title, under)
    if not options:
        title, options = _inline_options(title, rest)
    return build_question(title or section_name, markdown(rest), options, context)


def build_question(title: str, body: str, options: list[Option], context: str = "") -> Question:
    """Returns the question. Without listed options, it takes those that its sentences name."""
    prose = f"{title}\n{body}"
    options = options or split_alternatives(title) or stated_options(prose)
    recommended = recommended_among(options, prose) or recommended_among(options, context)
    overflow = ""
    if len(title) > MAX_TITLE:
        title, overflow = title[: MAX_TITLE - 1] + "…", title
    body = "\n\n".join(part for part in (context, overflow, body) if part)
    texts = tuple(dict.fromkeys(option.text for option in options))
    return Question(title, body, texts, recommended)


def _title(entry: OutlineEntry, section_name: str) -> tuple[str, list[ReportLine]]:
    head, under = entry.head, entry.under
    if head.kind is LineKind.CODE or (option_label(head.text) and not entry.asks):
        return section_name, [head, *under]
    wrapped = 0
    while wrapped < len(under) and _is_wrapped(under[wrapped], is_first=not head.text and not wrapped):
        wrapped += 1
    return unbold(" ".join(line.text for line in [head, *under[:wrapped]])), under[wrapped:]


def _is_wrapped(line: ReportLine, *, is_first: bool) -> bool:
    """Returns whether the line continues the sentence above, or is the text of a lone number."""
    continues = line.text[:1].islower() and not option_label(line.text)
    return line.kind is LineKind.PROSE and (is_first or continues)


def _listed_options(title: str, under: list[ReportLine]) -> tuple[list[Option], list[ReportLine]]:
    chosen = _labelled(under)
    if len(chosen) < 2:  # A lone "Option 2 looks safer" is a remark on a plain list.
        chosen = _unlabelled(title, under) or chosen
    options = [option_at(under, index) for index in sorted(chosen)]
    if len(options) == 1 and (inline := split_inline(unbold(under[min(chosen)].text))[1]):
        options = inline
    # An option with remarks under it stays in the body, so that they keep their subject.
    dropped = {index for index in chosen if not _has_remarks(under, index, chosen)}
    return options, [line for index, line in enumerate(under) if index not in dropped]


def _labelled(under: list[ReportLine]) -> set[int]:
    first_with_label: dict[str, int] = {}
    for index, line in enumerate(under):
        if line.kind is not LineKind.CODE and (label := option_label(line.text)):
            first_with_label.setdefault(label, index)
    return set(first_with_label.values())


def _unlabelled(title: str, under: list[ReportLine]) -> set[int]:
    items = {
        index: line
        for index, line in enumerate(under)
        if line.kind is LineKind.ITEM and line.text and not is_detail(line.text)
    }
    outermost = min((line.indent for line in items.values()), default=0)
    texts = {index: line.text for index, line in items.items() if line.indent <= outermost + 1}
    lead = " ".join([title, *(line.text for line in under[: min(texts, default=0)])])
    lead = " ".join([*(line.text for line in under[-3:] if asks_again(line.text)), lead])
    return set(texts) if len(texts) > 1 and are_options(list(texts.values()), lead) else set()


def are_options(texts: list[str], lead: str) -> bool:
    if any(read_option(text).marked for text in texts) or all(
        _YES_OR_NO.match(unbold(text)) for text in texts
    ):
        return True
    if is_stem(lead):
        return True
    if any(map(asks, texts)):
        return False
    if _PLAN.search(lead):
        return False
    if offers_choice(lead):
        return not all(_EXPLANATION.match(text) for text in texts)
    return all(len(text) <= _MAX_PLAIN_OPTION and not _STATEMENT.search(text) for text in texts)


def _has_remarks(under: list[ReportLine], index: int, options: set[int]) -> bool:
    if index + 1 == len(under) or index + 1 in options:
        return False
    return under[index + 1].indent > under[index].indent or under[index].kind is LineKind.HEADING


def option_at(under: list[ReportLine], index: int) -> Option:
    line = under[index]
    option = read_option(f"{line.number} {line.text}")
    remarks = takewhile(lambda each: each.indent > line.indent, under[index + 1 : index + 5])
    return replace(option, marked=option.marked or any(is_recommendation(each.text) for each in remarks))


def _inline_options(title: str, under: list[ReportLine]) -> tuple[str, list[Option]]:
    lead, options = split_inline(title)
    if options:
        return (lead if asks(lead) else title), options
    for line in under:
        if line.kind is not LineKind.CODE and (options := split_inline(unbold(line.text))[1]):
            break
    return title, options or next(filter(None, (split_list(line.text) for line in under)), [])


def markdown(lines: list[ReportLine]) -> str:
    kept = (line.raw if line.kind is not LineKind.BLANK else "" for line in lines)
    return textwrap.dedent("\n".join(kept)).strip()
