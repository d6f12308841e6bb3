"""Recognises the question that asks to go ahead with a plan."""

import re
import unicodedata
from collections.abc import Iterable

LABEL = re.compile(r"\(?([a-z]|\d{1,2})[.):、]\s*")
_TO_HIRAGANA = {code: code - 0x60 for code in range(ord("ァ"), ord("ヶ") + 1)}
_GO_AHEAD = re.compile(
    r"go ahead|(?:shall|should|may|can|ok to) (?:i |we )?proceed|^proceed\b|(?:approve|accept)\b.*\bplan"
    r"|(?:計画|手順|方針|内容|まま)で(?:進め|よ|い|実)|進めて(?:も)?(?:よ|い)|^進める$",
    re.IGNORECASE,
)
_THE_PLAN = re.compile(r"\b(?:this|the|my) plan\b|(?:この|上記の|以上の)(?:計画|手順|方針|ぷらん)")


def asks_to_go_ahead(title: str, options: Iterable[str]) -> bool:
    """Returns whether a question asks to go ahead, as opposed to settling a detail of the plan."""
    return any(_GO_AHEAD.search(without_label(each)) for each in (title, *options))


def asks_to_accept_plan(title: str, options: Iterable[str]) -> bool:
    """Returns whether a question asks to go ahead with "the plan", which is another one each time."""
    return bool(_THE_PLAN.search(fold_words(title))) and asks_to_go_ahead(title, options)


def without_label(option: str) -> str:
    """Returns an option's words without the `A.` or `1)` before them."""
    words = fold_words(option)
    return words[label.end() :] if (label := LABEL.match(words)) else words


def fold_words(text: str) -> str:
    """Removes the differences of width, case and kana."""
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'").translate(_TO_HIRAGANA).strip()
