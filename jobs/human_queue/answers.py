"""Lays a question out as an entry of the queue file, and reads the owner's answer from that entry."""

import re
from collections import Counter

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
    # Counted, since an answer may be the very words of an option.
    unseen = Counter(map(fold, escape_body(question.file_body).split("\n")))
    added = heading_remarks(item, question)
    for line in item.plain_body.split("\n"):
        unseen[fold(line)] -= 1
        if unseen[fold(line)] < 0:
            added.append(unlabelled(line))
    offered = _offered(question)
    if answer := "\n".join(filter(None, added)):
        return _named_option(answer, list(offered)) or answer
    if item.entry.status == DecisionStatus.DECLINED:
        return ""
    left = [option for option, line in offered.items() if unseen[fold(line)] < 1]
    if len(left) == 1:
        return left[0]
    return question.recommended if question.recommended in left else _("Ticked, with no words.")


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
