"""Finds the questions with which a message ends, when no heading announces them."""

import re
from dataclasses import dataclass, field, replace

from jobs.reports.asking import OR, asking_blocks, is_open
from jobs.reports.blocks import Block, label_of, read_blocks
from jobs.reports.choices import choices_after, choices_before
from jobs.reports.lines import ReportLine
from jobs.reports.options import Option, read_option, split_inline
from jobs.reports.outline import without_tables
from jobs.reports.questions import Question, build_question, markdown, option_at, read_question
from jobs.reports.sentences import (
    asks_again,
    is_asking,
    is_idle,
    is_open_choice,
    split_sentences,
)
from jobs.reports.text import any_of, fold, unbold
from jobs.reports.wording import is_detail

_MAX_LINES = 200
_ALSO = re.compile(
    r"(?:also|and|separately|second(?:ly)?|finally|one more)\b|また(?!は)|それと(?!も)|あわせて|もう[一1]"
)
_FOLLOWS_ON = any_of(OR.pattern, r"if (?:so|yes|not|it does)\b|よければ|よろしければ|問題なければ")


@dataclass
class _Draft:
    title: str
    context: str = ""
    notes: list[str] = field(default_factory=list)
    choices: Block | None = None


@dataclass(frozen=True)
class Closing:
    questions: list[Question]
    lines: list[ReportLine]  # From the first question, or its options, to the end.


def read_closing(lines: list[ReportLine]) -> Closing:
    blocks = read_blocks(list(without_tables(lines[-_MAX_LINES:])))
    asking = asking_blocks(blocks)
    found: list[_Draft | Question] = []
    taken = 0  # The blocks before this index belong to an earlier question.
    for at, end in zip(asking, [*asking[1:], len(blocks)], strict=False):
        if blocks[at].entries:
            found += _listed_questions(blocks[at])
            taken = at + 1
        else:
            taken = at + 1 + _add_paragraph(found, blocks[taken:at], blocks[at], blocks[at + 1 : end])
    used = blocks[asking[0] :] if asking else []
    questions = [each if isinstance(each, Question) else _finish(each) for each in found]
    return Closing(questions, [line for block in used for line in block.lines])


def _listed_questions(block: Block) -> list[Question]:
    """Returns a question for each entry that asks, or one for all if the last begins with "Or"."""
    entries = [entry for entry in block.entries if is_open(entry)]
    if len(entries) > 1 and OR.match(fold(entries[-1].head.text)):
        options = [read_option(entry.head.text) for entry in entries]
        return [build_question(" ".join(option.text for option in options), "", options)]
    return [read_question(entry, "?", "") for entry in entries]


def _add_paragraph(
    found: list[_Draft | Question], before: list[Block], block: Block, after: list[Block]
) -> int:
    """Adds the paragraph's questions, and returns how many of the blocks after it they use."""
    drafts = _drafts(block.text)
    last, used = drafts[-1], 0
    if (index := choices_after(last.title, after)) is not None:
        last.choices, used = after[index], index + 1
    elif (index := choices_before(drafts[0].title, before)) is not None:
        drafts[0].choices = before[index]
        around = [*before[max(index - 1, 0) : index], *before[index + 1 :]]
        drafts[0].context = "\n\n".join(filter(None, [*(each.text for each in around), drafts[0].context]))
    elif before and not drafts[0].context and not found:
        drafts[0].context = before[-1].text
    last.notes += [
        markdown(each.lines) for each in after if each is not last.choices and not is_idle(each.text)
    ]
    if found and _repeats(drafts[0], found[-1], before):
        _merge(drafts.pop(0), found[-1])
    found += drafts
    return used


def _drafts(text: str) -> list[_Draft]:
    """Returns the paragraph's questions. A second one counts only if a word such as "Also" sets it off."""
    sentences = split_sentences(text)
    drafts: list[_Draft] = []
    pending: list[str] = []
    for sentence in sentences:
        if not is_asking(sentence):
            pending.append(sentence)
            continue
        if not drafts or any(_ALSO.match(fold(each)) for each in (*pending, sentence)):
            drafts.append(_Draft(sentence, " ".join(pending)))
        elif pending:
            drafts[-1].notes.append(" ".join([*pending, sentence]))
        else:
            drafts[-1].title += f" {sentence}"
        pending = []
    if not drafts:
        return [_Draft(sentences[-1], " ".join(sentences[:-1]))]
    drafts[-1].notes.append(" ".join(pending))
    return drafts


def _repeats(draft: _Draft, earlier: _Draft | Question, before: list[Block]) -> bool:
    if _FOLLOWS_ON.match(fold(draft.title)) or (asks_again(draft.title) and not draft.choices):
        return True
    if not isinstance(earlier, _Draft) or _ALSO.match(fold(draft.title)):
        return False
    if draft.choices:
        return not earlier.choices and is_open_choice(earlier.title) and asks_again(draft.title)
    names_option = re.search(r"(?i:option|案) ?[A-H1-9]|\b[A-H]\b", draft.title)
    return bool(earlier.choices and len(before) <= 2 and (is_open_choice(draft.title) or names_option))


def _merge(draft: _Draft, earlier: _Draft | Question) -> None:
    if isinstance(earlier, _Draft):
        earlier.choices = earlier.choices or draft.choices
        if OR.match(fold(draft.title)) and not earlier.choices:
            earlier.title, draft = f"{earlier.title} {draft.title}", replace(draft, title="")
        earlier.notes += [
            each for each in (draft.context, draft.title, *draft.notes) if each not in earlier.notes
        ]


def _finish(draft: _Draft) -> Question:
    title, options, remarks = draft.title, list[Option](), ""
    if draft.choices:
        entries = [
            entry for entry in draft.choices.entries if not is_detail(entry.head.text) or label_of(entry.head)
        ]
        entries = entries if len(entries) > 1 else draft.choices.entries
        options = [option_at([entry.head, *entry.under], 0) for entry in entries]
        is_plain = len(entries) == len(draft.choices.lines)
        remarks = "" if is_plain else markdown(draft.choices.lines)
    else:
        texts = (title, *draft.notes[:1], draft.context)
        options = next(filter(None, (split_inline(unbold(text))[1] for text in texts)), [])
    body = "\n\n".join(filter(None, [remarks, *draft.notes]))
    return build_question(title, body, options, draft.context)
