"""Finds the options that a question names in its own sentences instead of listing them."""

import re

from jobs.reports.options import Option, read_option
from jobs.reports.sentences import split_sentences
from jobs.reports.text import unbold

_MAX_QUESTION = 500
_LITERAL = re.compile(r"`[^`]*`|\"[^\"]*\"|「[^「」]*」|[(（][^()（）]*[)）]")
_OPENER = (
    r"(?:(?:shall|should|can|may) (?:i|we)|(?:do|would) you (?:want|like|prefer|rather)"
    r"(?: (?:me|us))?(?: to)?|want me to|"
    r"(?:if|whether) (?:i should|to|you(?:'d| would)? (?:want|like|prefer|rather)(?: me)?(?: to)?))\b"
)
_LEAD = re.compile(
    rf"(?:^.*?[:—–] (?!or )|^(?:which|what|how|where)\b[^,]*, |^.*?\b(?={_OPENER}))", re.IGNORECASE
)
_STARTS_OPTION = re.compile(rf"^(?:{_OPENER} ?)?(?:either |just )?", re.IGNORECASE)
_OTHER_QUESTION = re.compile(
    r"(?:is|are|was|do|does|did|has|have|can|could|any|what|how|why|who)\b", re.IGNORECASE
)
_STRONG_OR = re.compile(
    r"(?:[,;?]| ?[—–]| -) or,? |[、？?。] ?(?:それとも|あるいは|または)、?|(?<=か)それとも", re.I
)
_JAPANESE_PAIR = re.compile(
    r"(?:^|[、：:]|は、?)([^は：:]{1,80}?)(?:の|、|では?、?|なら)?(?:どちら|どっち|どれ|いずれ)"
)
_JAPANESE_JOINER = re.compile(r"(?<![こあ])と(?![しいき])、?|(?<=[^ほ何])か(?![らけ])、?|、|または| or ")
_LABELLED = (
    r"(?:^|(?<=[\s：:。、(（]))(?:(?:my )?(?:{english})\s?[:：]|(?:{japanese})(?:\s?[:：]|は))\s?"
    r"((?:(?!\. |だが|ですが)[^\n。（(|]){{1,200}})"
)
_SUGGESTED = re.compile(
    _LABELLED.format(english="recommend(?:ed|ation)|suggest(?:ed|ion)", japanese="推奨案?|おすすめ|お勧め"),
    re.I,
)
_ALTERNATIVE = re.compile(
    _LABELLED.format(english="alternative(?:ly)?", japanese="代わりの案|代替案|代案|別案"), re.IGNORECASE
)


def split_alternatives(title: str) -> list[Option]:
    """Returns the options of "Shall I fix it now, or leave it?" and of 「AとBのどちらにしますか」."""
    if len(title) > _MAX_QUESTION or not (text := _question_in(title)):
        return []
    masked = _LITERAL.sub(lambda found: "_" * len(found[0]), text)
    parts = [text[start:end] for start, end in _english(masked) or _japanese(masked)]
    names = [_STARTS_OPTION.sub("", part.strip(" ,、?？.。")) for part in parts]
    if len(names) < 2 or not all(names) or names[-1].lower() in ("not", "no"):
        return []
    return [read_option(name) for name in names]


def stated_options(prose: str) -> list[Option]:
    """Returns the options that are stated as "Suggested: …" and "Alternative: …"."""
    prose = unbold(prose[:5000])
    if not (suggested := _SUGGESTED.search(prose)):
        return []
    names = [_name(found) for found in (suggested, *_ALTERNATIVE.finditer(prose))]
    return [Option(name, marked=not index) for index, name in enumerate(names) if name]


def _name(found: re.Match[str]) -> str:
    return found[1].strip(" .、").removesuffix("です")


def _question_in(title: str) -> str:
    """Returns the last question in the title, joined to the one before if it begins with "Or"."""
    sentences = split_sentences(title)
    asked = [each for each in sentences if re.search(r"[?？]|か。?$|\bwhether\b|\bif you", each)]
    if len(asked) > 1 and re.match(r"Or\b|それとも|あるいは|または", asked[-1]):
        return " ".join(asked[-2:])
    return next(
        (each for each in reversed(asked) if re.search(r" or |どちら|どっち|どれ|いずれ|それとも", each)), ""
    )


def _english(text: str) -> list[tuple[int, int]]:
    lead = _LEAD.match(text)
    start = lead.end() if lead and re.search(r"(?i)\bor\b|それとも", text[lead.end() :]) else 0
    if not (ors := list(_STRONG_OR.finditer(text, start))):
        if _OTHER_QUESTION.match(text, start) and not re.match(_OPENER, text[start:], re.IGNORECASE):
            return []  # "Are there errors or warnings?" offers no choice.
        ors = list(re.compile(" or ").finditer(text, start))
    if len(ors) == 1 and "," in ors[0][0] + text[start : ors[0].start()]:
        ors = [
            *re.compile(r", (?!and |then |which |so |but |\w+ing )").finditer(text, start, ors[0].start()),
            *ors,
        ]
    return _between(ors, start, len(text)) if ors else []


def _japanese(text: str) -> list[tuple[int, int]]:
    if not (pair := _JAPANESE_PAIR.search(text)):
        return []
    start, end = pair.span(1)
    end -= text[start:end].endswith(("か", "と"))
    return _between(list(_JAPANESE_JOINER.finditer(text, start, end)), start, end)


def _between(separators: list[re.Match[str]], start: int, end: int) -> list[tuple[int, int]]:
    starts = [start, *(each.end() for each in separators)]
    return list(zip(starts, [*(each.start() for each in separators), end], strict=True))
