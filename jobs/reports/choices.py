"""Finds the list, before or after a closing question, that holds its options."""

import re

from jobs.reports.alternatives import split_alternatives
from jobs.reports.blocks import Block, label_of
from jobs.reports.options import read_option
from jobs.reports.questions import are_options
from jobs.reports.sentences import (
    is_addressed,
    is_open_choice,
    is_stem,
)
from jobs.reports.text import any_of, fold, unbold
from jobs.reports.wording import is_detail

_MAX_PARAGRAPHS_BETWEEN = 3
_OFFERS_OPTIONS = any_of(
    r"\b(?:options?|ways|approaches|choices|alternatives|paths|possibilities|candidates|directions|either)\b",
    r"\b(?:i|we|you) (?:can|could)\W*$",
    r"選択肢|候補|[の2-5二三]案|通り|方法が|方針が|案が|案を|案です",
)
_RECORD = any_of(
    r"\b(?:changes?|changed|done|did|summary|fixed|added|updated|completed|results?|(?<!next )steps|plan)\b",
    r"変更|修正|実施|結果|手順|完了",
)
_ADVISES = re.compile(r"recommend|suggest|i'd (?:go|lean|pick)|推奨|おすすめ|お勧め")
_WHICH = re.compile(r"\bwhich\b|of these|どちら|どれ|どの|いずれ|番号")
_SOMETHING_ELSE = re.compile(
    r"(?:or )?something (?:else|different)|all of the above|other(?:$| ?[(:-])|その他(?:$|\()"
)
FOR_INSTANCE = re.compile(r"\W*(?:for (?:example|instance)|e\.g|such as|例えば|たとえば)")


def choices_after(question: str, after: list[Block]) -> int | None:
    """Returns the index of the list that holds the question's options."""
    reach = _MAX_PARAGRAPHS_BETWEEN if is_open_choice(question) or is_stem(question) else 1
    for index, block in enumerate(after[: reach + 1]):
        if len(block.entries) < 2:
            continue
        lead = after[index - 1].text if index else ""
        if _is_labelled(block) or _ends_open(block) or (is_stem(question) and not index):
            return index
        if not is_addressed(question) or (index and not _introduces_options(lead)):
            return None
        texts = [entry.head.text for entry in block.entries]
        is_choice = is_open_choice(question) or any(entry.asks for entry in block.entries)
        return (
            index
            if is_choice or index or _OFFERS_OPTIONS.search(fold(question)) or _are_answers(texts)
            else None
        )
    return None


def _ends_open(block: Block) -> bool:
    """Returns whether the list ends in "Something else", as only a list of options does."""
    return bool(_SOMETHING_ELSE.match(fold(unbold(block.entries[-1].head.text[:40]))))


def _are_answers(texts: list[str]) -> bool:
    return are_options(texts, "") and any(
        re.match(r"(?i)\W*(?:yes|no)\b|\W*(?:はい|いいえ)", text) for text in texts
    )


def _introduces_options(lead: str) -> bool:
    return bool(_OFFERS_OPTIONS.search(fold(lead[-200:])) or FOR_INSTANCE.match(fold(lead)))


def choices_before(question: str, before: list[Block]) -> int | None:
    lists = [index for index, block in enumerate(before) if len(block.entries) > 1]
    near = [index for index in lists if len(before) - index <= _MAX_PARAGRAPHS_BETWEEN + 2]
    for index in sorted(near, key=lambda index: (not _is_labelled(before[index]), -index)):
        lead = before[index - 1].text if index else ""
        between = [block for block in before[index + 1 :] if block.is_heading]
        if any(not is_detail(each.text) and not _ADVISES.search(fold(each.text)) for each in between):
            continue
        if _is_labelled(before[index]):
            return index
        is_advised = any(_ADVISES.search(fold(block.text)) for block in before[index + 1 :])
        if _introduces_options(lead) and (is_open_choice(question) or is_advised or " or " in question):
            return index
        is_pick = _WHICH.search(fold(question)) and not split_alternatives(question)
        if (
            is_pick
            and index == near[-1]
            and len(before) - index <= 2
            and not _RECORD.search(fold(lead[-40:]))
        ):
            return index
    return None


def _is_labelled(block: Block) -> bool:
    heads = [entry.head for entry in block.entries]
    return all(map(label_of, heads)) or any(read_option(head.text).marked for head in heads)
