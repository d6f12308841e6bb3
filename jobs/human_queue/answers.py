"""Lays a question out as an entry of the queue file, and reads the owner's answer from that entry."""

import re
from bisect import bisect
from collections import Counter
from itertools import accumulate

from django.utils.translation import gettext as _

from jobs.human_queue.document import escape_body
from jobs.human_queue.markers import fold, one_line, unlabelled
from jobs.human_queue.matching import ParsedEntry, heading_remarks
from jobs.models import Decision, DecisionStatus
from jobs.reports.approvals import LABEL, fold_words

_LETTER = re.compile(r"\(?([a-z]|\d{1,2})[.)、。]?")


def entry_body(question: Decision) -> str:
    note, label = " (" + _("recommended") + ")", _("Answer:")
    options = [
        f"- {one_line(each)}{note if each == question.recommended else ''}" for each in question.options
    ]
    # Both languages' labels are among those that `unlabelled` strips.
    return "\n\n".join(filter(None, (question.body, "\n".join(options), f"**{label}**")))


def read_answer(item: ParsedEntry, question: Decision) -> str:
    """Returns what the owner has added to the entry or, on a ticked one with nothing added, the choice."""
    written = _without_body(escape_body(question.file_body), question)
    # Counted, since an answer may be the very words of an option.
    unseen, kept, added = Counter(map(fold, written)), {}, heading_remarks(item, question)
    for line in _without_body(item.plain_body, question):
        unseen[fold(line)] -= 1
        if unseen[fold(line)] < 0:
            added.append(unlabelled(line))
        else:
            kept[fold(line)] = line
    offered = _offered(question)
    if answer := "\n".join(filter(None, added)):
        return _named_option(answer, list(offered)) or answer
    if item.entry.status == DecisionStatus.DECLINED:
        return ""
    return _marked_option(offered, kept, question.recommended) or _("Ticked, with no words.")


def _without_body(text: str, question: Decision) -> list[str]:
    """Returns the lines around the question's own text, which an editor may have wrapped anew."""
    lines, body = text.split("\n"), _letters(question.body)
    parts = list(map(_letters, lines))
    starts = [0, *accumulate(map(len, parts))]
    at = "".join(parts).find(body)
    if not body or at not in starts or at + len(body) not in starts:
        return lines
    return lines[: bisect(starts, at) - 1] + lines[starts.index(at + len(body)) :]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, fold(text)))


def _marked_option(offered: dict[str, str], kept: dict[str, str], recommended: str) -> str:
    """Returns the one option that is made bold, or is not deleted or struck out, or is recommended."""
    now = {option: kept[fold(line)] for option, line in offered.items() if fold(line) in kept}
    left = [option for option, line in now.items() if line.count("~~") <= option.count("~~")]
    bold = [option for option in left if now[option].count("**") > option.count("**")]
    choices = bold or left
    return choices[0] if len(choices) == 1 else recommended if recommended in choices else ""


def _offered(question: Decision) -> dict[str, str]:
    """Maps each option to its line in the entry. One that a later Run has added has none."""
    lines = set(question.file_body.split("\n"))
    plain = {line.rpartition(" (")[0]: line for line in lines} | {line: line for line in lines}
    return {each: line for each in question.options if (line := plain.get(f"- {one_line(each)}"))}


def _named_option(answer: str, options: list[str]) -> str:
    """Returns the option whose label, such as `B`, is the whole answer."""
    if letter := _LETTER.fullmatch(fold_words(answer)):
        for option in options:
            if (label := LABEL.match(fold_words(option))) and label[1] == letter[1]:
                return option
    return ""
