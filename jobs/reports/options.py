"""Extracts a question's options and finds the recommended one."""

import re
from dataclasses import dataclass
from functools import lru_cache

from jobs.reports.text import any_of, fold, unbold

_LETTER = "[A-Ha-hＡ-Ｈａ-ｈ]"
_KEY = rf"(?:{_LETTER}|[\d①-⑨])"
_LABEL = (
    rf"(?:(?i:option|choice|plan)\s|案\s?|選択肢\s?|オプション\s?|プラン|パターン|候補)({_KEY})(?![A-Za-z\d])"
    rf"|第?({_KEY})案"
    rf"|[(（\[【]({_LETTER}|[アイウエオ])[)）\]】]"
    rf"|({_LETTER}|[アイウエオ])(?:[)）:：．、]|\.(?![a-z])|\s[-–—]\s|(?=\s?[(（](?i:recommended|推奨)))"
)
_LEADING_LABEL = re.compile(rf"[^\w(（\[【`]{{0,3}}【?(?:{_LABEL})(?![をがはとかにでのも]|\s(?:is|or)\s)")
_INLINE_LABEL = re.compile(rf"(?<![A-Za-z\d])(?:{_LABEL})(?![をがはとかにでのも])")
_WORD = (
    r"(?:(?:my |our |strongly |i )?(?:recommend(?:ed|ation)?|preferred|suggested)(?: option)?|"
    r"my (?:pick|choice|preference)|(?:こちらを|私の)?(?:推奨案?|おすすめ|オススメ|お勧め|お薦め|推し)"
    r"(?:です|します)?)"
)
_STAR = r"[★⭐✅]\ufe0f?"
_ANY_MARK = re.compile(f"{_WORD}|{_STAR}", re.IGNORECASE)
_MARKS = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (rf"\s?[*_]?[(（\[【〈<](?:{_STAR})?\s?[*_]?{_WORD}[*_.!]?[)）\]】〉>][*_]?", ""),
        (rf"(?<=[(（]){_WORD}(?:\s?[,:;、：。—–-]\s?|\s(?=because|since|as\b|for\b))", ""),
        (rf"[,;、・]\s?{_WORD}(?=[)）])", ""),
        (rf"\s?(?:[-–—,、←→※☆◎👈]|<-|{_STAR})\s?[*_]?{_WORD}[*_.。!]?(?=$|[:：,、;]|\s[(—–-])", ""),
        (rf"(?<!not)(?<!less)(?:\s|(?<=。))[*_]?{_WORD}[*_.。!]?$", ""),
        (rf"^(?:{_STAR}\s?)?{_WORD}\s?[:：]\s?", ""),
        (rf"(?<=[.:)：]\s){_WORD}\s?[:：]\s?", ""),
        (r"^[★⭐]\ufe0f?\s?|\s?[★⭐]\ufe0f?$", ""),
    )
]
_ADVICE = any_of(
    r"\b(?:recommend(?:ed|ation)?|suggest(?:ion)?|i(?:'d| would)? (?:go with|pick|choose|prefer)|"
    r"lean(?:ing)?(?: towards?| to)?|my (?:pick|preference|vote|choice)|"
    r"i(?:'d| would) (?:go for|take|use))\b",
    r"\b(?:looks|seems|is probably) (?:the )?(?:safer|safest|better|best)\b",
    r"推奨|おすすめ|オススメ|お勧め|お薦め|(?<=が)(?:よい|良い|いい)と(?:思|考え)",
)
_VERDICT = re.compile(r"\b(?:looks|seems|is probably) ")
_AGAINST = re.compile(r"(?:not|n't|never) recommend|recommend against|非推奨|(?:推奨|め)(?:しま?[せな]|でき)")
_SENTENCE_END = re.compile(r"\.\s|[。;\n]")
# Before most words, "a" is the article.
_LETTER_A = r"(?<=option )a|a(?! (?!(?:because|since|as|is|for|over|here|if|unless)\b)[a-z])"
_RECOMMENDATION = re.compile(rf"\W{{0,3}}{_WORD}(?:[^\w ]|$| because| since)", re.IGNORECASE)
_LIST_LABEL = re.compile(r"(?:options|choices|選択肢|候補)[:：](.+)", re.IGNORECASE)
_SEPARATORS = " \u3000/／,、;；|"


@dataclass(frozen=True, slots=True)
class Option:
    text: str
    marked: bool


@lru_cache(maxsize=64)  # Asked of each line several times.
def option_label(text: str) -> str:
    """Returns the letter or digit that labels an option ("a" for `案A: …`), or an empty string."""
    start = unbold(text[:60])
    label = _LEADING_LABEL.match(start) or _LEADING_LABEL.match(read_option(start).text)
    return _key(label) if label else ""


def read_option(text: str) -> Option:
    text = unbold(text)
    if not _ANY_MARK.search(text):
        return Option(text, marked=False)
    for mark, replacement in _MARKS:
        if mark.search(text) and (unmarked := mark.sub(replacement, text).strip()):
            return Option(unmarked.strip("★⭐\ufe0f "), marked=True)
    return Option(text, marked=False)


def split_inline(text: str) -> tuple[str, list[Option]]:
    """Splits `Which? A) WAV B) FLAC` into the question and its options."""
    starts: list[int] = []
    for label in _INLINE_LABEL.finditer(text):
        if len(starts) < 8 and _key(label) in ("abcdefgh"[len(starts)], str(len(starts) + 1)):
            starts.append(label.start())
    if len(starts) < 2:
        return text, []
    lead = text[: starts[0]].rstrip()
    if lead.endswith(("(", "（")):
        lead, text = lead[:-1], text.removesuffix(")").removesuffix("）")
    parts = [text[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]
    trimmed = (part.rstrip(_SEPARATORS + "?？").removesuffix(" or") for part in parts)
    return lead.strip(), [read_option(part.rstrip(_SEPARATORS)) for part in trimmed]


def split_list(text: str) -> list[Option]:
    """Returns the options in a line such as `Options: WAV / FLAC`."""
    if listed := _LIST_LABEL.fullmatch(unbold(text)):
        for separator in (r" [/|] |／|;", r"(?:, or |[,、]| or )(?![^(（)）]{0,80}[)）])"):
            parts = [part.strip() for part in re.split(separator, listed[1]) if part.strip()]
            if len(parts) > 1:
                return [read_option(part) for part in parts]
    return []


def is_recommendation(remark: str) -> bool:
    """Returns true for "Recommended: it is small", but not for "Recommended: B", which names another."""
    found = _RECOMMENDATION.match(remark)
    return bool(found and not re.match(r"\W*(?:案|Option )?[A-H](?![a-z])", remark[found.end() :]))


def recommended_among(options: list[Option], prose: str) -> str | None:
    """Returns the option that is marked as recommended, or else the one that the prose advises."""
    for option in options:
        if option.marked:
            return option.text
    if not 0 < len(options) <= 26:
        return None
    for sentence in _SENTENCE_END.split(prose):
        folded = fold(sentence)
        if not _ADVICE.search(folded) or _AGAINST.search(folded):
            continue
        if advised := _advised(options, folded):
            return advised
    return None


def _advised(options: list[Option], sentence: str) -> str | None:
    """Returns the option that is named first after the advice, or else last before it."""
    before, after = (unbold(side) for side in _ADVICE.split(sentence, maxsplit=1))
    sides = [(after[:200], min), (before[-200:], max)]
    if before.endswith(("を", "が", " is")) or _VERDICT.search(sentence):
        sides.reverse()
    for side, nearest in sides:
        found = [(at, each.text) for each in options if (at := _mention(each, side)) is not None]
        if found:
            return nearest(found)[1]
    return None


def _mention(option: Option, text: str) -> int | None:
    label = _LEADING_LABEL.match(option.text) or re.match(r"\(?(\d)[.)．）]", option.text)
    name = fold(option.text[label.end() if label else 0 :][:100]).strip(":.) ")
    names = [re.escape(name)] if (name := re.split(r" ?[(,:、]| [-—–] ", name)[0]) else []
    if label:
        names.append(_LETTER_A if _key(label) == "a" else _key(label))
    found = re.search(rf"(?<![a-z\d'])(?:{'|'.join(names)})(?![a-z\d])", text) if names else None
    return found.start() if found else None


def _key(label: re.Match[str]) -> str:
    return fold(next(group for group in label.groups() if group))
