"""Finds the blocks at the end of a message that leave a question for the owner."""

import re

from jobs.reports.blocks import Block, label_of
from jobs.reports.choices import FOR_INSTANCE, choices_after
from jobs.reports.lines import LineKind
from jobs.reports.outline import OutlineEntry
from jobs.reports.sentences import (
    is_addressed,
    is_asking,
    is_idle,
    is_open_choice,
    is_stem,
    split_sentences,
)
from jobs.reports.text import any_of, fold
from jobs.reports.wording import is_question

_MAX_TRAILING_BLOCKS = 6
_MAX_TRAILING_BYTES = 600
_ANSWER = re.compile(
    r"\W*(?:(?:yes|no|nope|not really|probably not|absolutely)"
    r"[.,! —-](?!or |rush|hurry|pressure|need|problem)|"
    r"because|a ?:|answer|short answer|turns out|はい|いいえ|答え|回答:|結論)"
)
_WAITS = any_of(
    r"\b(?:if (?:so|not|yes|you)|once you|let me know|i'll|i will|i can|i'd|i would|recommend|lean|otherwise|"
    r"either|your|this (?:will )?(?:affects?|determines?|decides?|helps?))\b|^\(",
    r"推奨|おすすめ|お勧め|よければ|よろしければ|であれば|いただ|ください|次第",
)
_WANTS_ANSWERS = any_of(
    r"\b(?:questions?|clarif\w+|confirm|need (?:to know|your|from you|some|a few)|before (?:i|we)|decide|"
    r"your input|tell me|let me know|understand|check with you|unclear)\b",
    r"確認したい|確認させ|教えて|質問|伺|判断|決めて|不明",
)
_SHOWS_QUESTIONS = any_of(
    r"\b(?:faqs?|checklist|examples?|samples?|templates?|"
    r"asks|asked|answered|resolved)\b",
    r"\b(?:answers|added|covers?|ask yourself)\b(?!.{0,60}\b(?:i need|please|before))",
    r"よくある|チェックリスト|例|追加しました|想定",
)
OR = re.compile(r"or\b|それとも|あるいは|または")


def is_open(entry: OutlineEntry) -> bool:
    """Returns whether an entry in a list of questions is one, as opposed to a remark."""
    sentences = split_sentences(entry.head.text)
    is_unanswered = any(map(is_question, sentences[:1])) and not _ANSWER.match(fold(" ".join(sentences[1:])))
    return entry.asks or is_unanswered or sum(bool(label_of(line)) for line in entry.under) > 1


def asking_blocks(blocks: list[Block]) -> list[int]:
    """Returns the blocks that ask, going back from the end for as long as they follow one another."""
    found: list[int] = []
    end = len(blocks)
    for at in reversed(range(len(blocks))):
        if end - at > _MAX_TRAILING_BLOCKS:
            break
        above = blocks[at - 1].text if at else ""
        block, after = blocks[at], blocks[at + 1 : end]
        if _list_asks(block, above, after) if block.entries else _paragraph_asks(block, above, after):
            if _announces(block, blocks[at + 1 : at + 2], found[:1] == [at + 1]):
                continue
            found.insert(0, at)
            end = at
    return found


def _announces(block: Block, following: list[Block], following_asks: bool) -> bool:
    """Returns true for "Could you tell me:" above a list of questions."""
    return following_asks and bool(following[0].entries) and not block.entries


def _paragraph_asks(block: Block, above: str, after: list[Block]) -> bool:
    sentences = split_sentences(block.text)
    asked = [index for index, sentence in enumerate(sentences) if is_asking(sentence)]
    if not asked:
        return bool(_opens_menu(block, after))
    question = sentences[asked[-1]]
    if above.endswith((":", "：")) and _SHOWS_QUESTIONS.search(fold(above[-80:])):
        return False
    if choices_after(question, after) is not None:
        return _size([], [each for each in after if not each.entries]) <= 3 * _MAX_TRAILING_BYTES
    if is_stem(question):
        return bool(after) and after[-1].lines[0].kind is LineKind.CODE and _is_short([], after)
    return _stays_open(question, sentences[asked[-1] + 1 :], after, is_heading=block.is_heading)


def _opens_menu(block: Block, after: list[Block]) -> bool:
    """Returns true for "What would you like to do next?" when a list of options makes it a real question."""
    last = split_sentences(block.text)[-1:]
    return bool(last and after and after[0].entries and is_idle(last[0]) and is_open_choice(last[0]))


def _stays_open(question: str, rest: list[str], after: list[Block], *, is_heading: bool) -> bool:
    """Returns whether what follows the question leaves it for the owner to answer."""
    trailing = fold(" ".join([*rest, *(block.text for block in after)]))
    if _ANSWER.match(trailing) or not _is_short(rest, after):
        return False
    if not any(map(str.isalnum, trailing)) and not after:
        return True
    if is_heading or not is_addressed(question):
        waits = _WAITS.search(trailing) and not (is_heading and not is_addressed(question))
        return bool(
            waits or re.search(r"(?i)\byou (?:want|like|prefer)|want me|shall|ましょうか|よろしい", question)
        )
    return True


def _is_short(rest: list[str], after: list[Block]) -> bool:
    return _size(rest, after) <= _MAX_TRAILING_BYTES


def _size(rest: list[str], after: list[Block]) -> int:
    texts = [*rest, *(line.text for block in after for line in block.lines if line.kind is not LineKind.CODE)]
    return sum(len(text.encode()) for text in texts)


def _list_asks(block: Block, above: str, after: list[Block]) -> bool:
    """Returns whether the list's entries are questions for the owner, and not options or examples."""
    asking = [entry for entry in block.entries if entry.asks]
    lead = (split_sentences(above) or [""])[-1]
    is_announced = bool(_WANTS_ANSWERS.search(fold(above[-200:]))) or is_asking(lead)
    if not (
        asking or (is_announced and all("?" in entry.head.text and is_open(entry) for entry in block.entries))
    ):
        return False
    if not _is_short([], after) or _SHOWS_QUESTIONS.search(fold(lead)):
        return False
    if is_stem(lead) or FOR_INSTANCE.match(fold(lead)) or _are_guesses(block, lead):
        return False
    if is_announced:
        return True
    texts = [line.text for entry in asking for line in (entry.head, *entry.under[:2])]
    is_last = block.entries[-1].asks or len(asking) > 1
    return is_last and any(
        is_asking(each) and is_addressed(each) for text in texts for each in split_sentences(text)
    )


def _are_guesses(block: Block, lead: str) -> bool:
    """Returns whether the entries are possible answers to the question above, put as questions."""
    if not lead.endswith(("?", "？")) or not is_asking(lead):
        return False
    return not _WANTS_ANSWERS.search(fold(lead)) or bool(OR.match(fold(block.entries[-1].head.text)))
