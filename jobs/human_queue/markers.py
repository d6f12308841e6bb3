"""Recognises the many ways in which people write a checkbox, a status word and a reason."""

import re
import unicodedata

from jobs.models import DecisionStatus

_MARKS = {
    "": DecisionStatus.OPEN,
    **dict.fromkeys([*"x×✕✖✗✘✓✔✅☑vo○◯〇レ済х", "xx", "ok", "done", "済み", "完了"], DecisionStatus.ANSWERED),
    **dict.fromkeys([*"-‐‑‒–—―−ー─", "--", "no", "declined", "見送り", "却下"], DecisionStatus.DECLINED),
}
_JAPANESE_STATUS_WORDS = "見送り|見送|却下|不要|中止|保留|辞退|拒否|やらない|スキップ|完了|対応済み?|済み?"
_ENGLISH_STATUS_WORDS = "done|completed?|finished|declined?|rejected|skip(?:ped)?|cancell?ed|won['’]?t ?do"
_ASIDE = r"(?:[(（](?P<aside>[^()（）]*)[)）])?"
STATUS_WORD = re.compile(
    rf"[*【(（]*(?:(?P<japanese>{_JAPANESE_STATUS_WORDS})|{_ENGLISH_STATUS_WORDS})[*】)）]*\s?{_ASIDE}"
    r"(?:\s?[:：]\s*|\Z|(?(japanese)(?:\s+|(?<=[】)）]))|(?!)))",
    re.IGNORECASE,
)
_REASON = r"(?:reason|because|answer|見送り理由|却下理由|見送り|declined|回答)\**\s?[:：]\**"
REASON_LINE = re.compile(rf"[\s>*+・-]*(?:{_REASON})", re.IGNORECASE)
# 理由 also heads the "why" of a request, so it is a reason only in a heading or on a line added later.
_LABEL = re.compile(rf"\A[\s>*+・→-]*(?:{_REASON}|理由\**\s?[:：]\**)?", re.IGNORECASE)
REASON_IN_TITLE = re.compile(rf"(?:[(（]|\s[—–-]{{1,2}}\s|\s)(?:{_REASON}|理由[:：])", re.IGNORECASE)
# Quotes and dashes too, since an editor may swap them for typographic ones.
_DECORATION = re.compile(r"[\s*`~_'‘’\"“”\\\u200b\ufeff‐‑–—−-]+")


def status_of(mark: str) -> DecisionStatus | None:
    """Returns the status that a checkbox's mark means, or None for a mark such as `?` that means none."""
    plain = unicodedata.normalize("NFKC", mark).casefold()
    return _MARKS.get(re.sub(r"[\s\u200b\ufe0f]", "", plain))


def fold(name: str) -> str:
    """Normalises a key or title so that two ways of writing it compare equal."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return _DECORATION.sub("", plain).rstrip(".。!?") or plain.strip()


def one_line(text: str) -> str:
    return " ".join(text.split())


def bare_reason(text: str) -> str:
    """Returns a reason without the dash, brackets, status word or label that set it off."""
    text = text.strip().lstrip("—–―:：,、。.#←→ \u3000-")
    if text[:1] in ("(", "（") and text[-1:] in (")", "）"):
        text = text[1:-1]
    if status_word := STATUS_WORD.match(text):
        text = f"{status_word['aside'] or ''} {text[status_word.end() :]}"
    return unlabelled(text)


def unlabelled(line: str) -> str:
    return _LABEL.sub("", line).strip()
