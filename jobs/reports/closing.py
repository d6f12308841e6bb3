"""Finds the questions with which a message ends, when no heading announces them."""

import re
from dataclasses import dataclass, field, replace

from jobs.reports.alternatives import split_alternatives
from jobs.reports.blocks import Block, label_of, read_blocks
from jobs.reports.lines import LineKind, ReportLine
from jobs.reports.options import Option, read_option, split_inline
from jobs.reports.outline import OutlineEntry, without_tables
from jobs.reports.questions import Question, are_options, build_question, markdown, option_at, read_question
from jobs.reports.sentences import (
    asks_again,
    is_addressed,
    is_asking,
    is_idle,
    is_open_choice,
    is_stem,
    split_sentences,
)
from jobs.reports.text import any_of, fold, unbold
from jobs.reports.wording import is_detail

_MAX_LINES = 200
_MAX_TRAILING_BLOCKS = 6
_MAX_TRAILING_BYTES = 600
_MAX_PARAGRAPHS_BETWEEN = 3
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
_OFFERS_OPTIONS = any_of(
    r"\b(?:options?|ways|approaches|choices|alternatives|paths|possibilities|candidates|directions|either)\b",
    r"\b(?:i|we|you) (?:can|could)\W*$",
    r"選択肢|候補|[の2-5二三]案|通り|方法が|方針が|案が|案を|案です",
)
_RECORD = any_of(
    r"\b(?:changes?|changed|done|did|summary|fixed|added|updated|completed|results?|steps|plan)\b",
    r"変更|修正|実施|結果|手順|完了",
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
_ALSO = re.compile(
    r"(?:also|and|separately|second(?:ly)?|finally|one more)\b|また(?!は)|それと(?!も)|あわせて|もう[一1]"
)
_OR = re.compile(r"or\b|それとも|あるいは|または")
_WHICH = re.compile(r"\bwhich\b|of these|どちら|どれ|どの|いずれ|番号")
_FOR_INSTANCE = re.compile(r"\W*(?:for (?:example|instance)|e\.g|such as|例えば|たとえば)")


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
    asking = _asking_blocks(blocks)
    found: list[_Draft | Question] = []
    taken = 0  # The blocks before this index belong to an earlier question.
    for at, end in zip(asking, [*asking[1:], len(blocks)], strict=False):
        if blocks[at].entries:
            found += [read_question(entry, "?", "") for entry in blocks[at].entries if _is_open(entry)]
            taken = at + 1
        else:
            taken = at + 1 + _add_paragraph(found, blocks[taken:at], blocks[at], blocks[at + 1 : end])
    used = blocks[asking[0] :] if asking else []
    questions = [each if isinstance(each, Question) else _finish(each) for each in found]
    return Closing(questions, [line for block in used for line in block.lines])


def _is_open(entry: OutlineEntry) -> bool:
    return entry.asks or sum(bool(label_of(line)) for line in entry.under) > 1


def _asking_blocks(blocks: list[Block]) -> list[int]:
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
        return bool(_menu(block, after))
    question = sentences[asked[-1]]
    if above.endswith((":", "：")) and _SHOWS_QUESTIONS.search(fold(above[-80:])):
        return False
    if _choices_after(question, after) is not None:
        return _is_short([], [each for each in after if not each.entries])
    if is_stem(question):
        return False
    return _stays_open(question, sentences[asked[-1] + 1 :], after, is_heading=block.is_heading)


def _menu(block: Block, after: list[Block]) -> bool:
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
    texts = [*rest, *(line.text for block in after for line in block.lines if line.kind is not LineKind.CODE)]
    return sum(len(text.encode()) for text in texts) <= _MAX_TRAILING_BYTES


def _list_asks(block: Block, above: str, after: list[Block]) -> bool:
    """Returns whether the list's entries are questions for the owner, and not options or examples."""
    asking = [entry for entry in block.entries if entry.asks]
    lead = (split_sentences(above) or [""])[-1]
    if not asking or not _is_short([], after) or _SHOWS_QUESTIONS.search(fold(lead)):
        return False
    if is_stem(lead) or _FOR_INSTANCE.match(fold(lead)) or _are_guesses(block, lead):
        return False
    if _WANTS_ANSWERS.search(fold(above[-200:])) or is_asking(lead):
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
    return not _WANTS_ANSWERS.search(fold(lead)) or bool(_OR.match(fold(block.entries[-1].head.text)))


def _choices_after(question: str, after: list[Block]) -> int | None:
    """Returns the index of the list that holds the question's options."""
    reach = _MAX_PARAGRAPHS_BETWEEN if is_open_choice(question) or is_stem(question) else 1
    for index, block in enumerate(after[: reach + 1]):
        if len(block.entries) < 2:
            continue
        lead = after[index - 1].text if index else ""
        if _is_labelled(block) or (is_stem(question) and not index):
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


def _are_answers(texts: list[str]) -> bool:
    return are_options(texts, "") and any(
        re.match(r"(?i)\W*(?:yes|no)\b|\W*(?:はい|いいえ)", text) for text in texts
    )


def _introduces_options(lead: str) -> bool:
    return bool(_OFFERS_OPTIONS.search(fold(lead[-200:])) or _FOR_INSTANCE.match(fold(lead)))


def _choices_before(question: str, before: list[Block]) -> int | None:
    lists = [index for index, block in enumerate(before) if len(block.entries) > 1]
    near = [index for index in lists if len(before) - index <= _MAX_PARAGRAPHS_BETWEEN + 2]
    for index in reversed(near):
        lead = before[index - 1].text if index else ""
        between = [block for block in before[index + 1 :] if block.is_heading]
        if any(not is_detail(each.text) and "recommend" not in fold(each.text) for each in between):
            return None
        if _is_labelled(before[index]):
            return index
        if _introduces_options(lead) and (is_open_choice(question) or " or " in question):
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


def _add_paragraph(
    found: list[_Draft | Question], before: list[Block], block: Block, after: list[Block]
) -> int:
    """Adds the paragraph's questions, and returns how many of the blocks after it they use."""
    drafts = _drafts(block.text)
    last, used = drafts[-1], 0
    if (index := _choices_after(last.title, after)) is not None:
        last.choices, used = after[index], index + 1
    elif (index := _choices_before(drafts[0].title, before)) is not None:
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
    if _OR.match(fold(draft.title)) or (asks_again(draft.title) and not draft.choices):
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
        if _OR.match(fold(draft.title)) and not earlier.choices:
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
