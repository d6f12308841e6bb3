"""Reads the owner's words as a yes or a no, in English and Japanese."""

import re
from collections.abc import Sequence

from jobs.reports.approvals import LABEL, fold_words, without_label

_YES = (
    r"yes|yeah|yep|yup|y|ok|okay|sure|allow(?:ed)?|approved?|grant(?:ed)?|permit(?:ted)?|proceed|fine"
    r"|go ahead|go for it|(?:do|run) it|please do|of course|all ?right|lgtm|👍|✅"
    r"|はい|うん|ええ|どうぞ|おっけー|おーけー|いいよ|いいですよ|(?:許可|承認|了解|承知)(?:します|する|しました|してください)?"
    r"|(?:実行して|進めて|やって)(?:ください)?|進める|お(?:願|ねが)い(?:します)?"
)
_COURTESY = r"please|thanks|thank you|and|it|once|です"
_PLAIN_YES = re.compile(rf"(?:please )?(?:{_YES})(?: ?(?:{_YES}|{_COURTESY}))*")
_LONGEST_YES = 60
# A question mark is not among these, since "OK?" asks and does not grant.
_PUNCTUATION = re.compile(r"[\s.,!、。\"'*「」\ufe0f]+")

_FILLERS = re.compile(
    r"(?:[\W_]|(?:h+m+|u+[mh]+|oh|ah|well|sorry|actually|please|thanks|thank you|but)\b"
    r"|うー+ん|え[ーっ]+と|あの[ーう]?|あ[ーっ]?(?=\W)|すみません|ごめん(?:なさい)?|やっぱり?|ちょっと"
    r"|一旦|いったん|もう一[度回]|(?:[そこ]れ|[そこ]の(?:計画|案|方針))[はで]+"
    r"|(?:that|this|it)(?:'s| is)\b|i said\b)*"
)
_NO = re.compile(
    r"(?:no+|nope|nah|nay|not|never|negative|don'?t|do not|stop|wait|hold (?:on|off)|cancel|abort|deny|denied"
    r"|declined?|reject(?:ed)?|revise|rethink|redo|reconsider|start over|wrong"
    r"|(?:absolutely|definitely|certainly|of course|rather|i'd rather|let's|better) not"
    r"|i (?:don't|do not) (?:approve|agree|like|want|think)|i (?:disagree|decline|reject)|ng)(?![a-z])"
    r"|n\W*$|いいえ|いえ|いや|否|ううん|のー(?![ぁ-ん])|だめ|駄目|嫌|やめ|止め|中止|却下|拒否|不可|不承認|反対"
    r"|見送|保留|きゃんせる|すとっぷ|待って|まって|(?:違|ちが)[ういっ]|結構です|まだ"
    r"|やり直|やりなお|考え直|再考|再検討|(?:計画を)?(?:見直|練り直)|(?:進め|実行し|承認し|許可し)(?:ない|ません)|(?:やら|し)ないで"
)
_AGREEING_NO = re.compile(
    r"(?:no|not a) (?:problems?|probs?|worries|objections?|concerns|issues|complaints|changes(?: needed)?)"
    r"(?: at all| here| from me)?(?:\W*$|\s*[,.!;:、。—–-]| go ahead)"
    r"|not bad|(?:don'?t|do not) (?:forget|worry)|no need to (?:ask|wait)"
)
_THUMBS_DOWN = ("👎", "❌", "✖", "×", "🙅", "⛔", "🚫")


def grants(text: str) -> bool:
    """Returns whether an answer grants a permission: it is empty, or says yes and nothing more."""
    return not text.strip() or is_plain_yes(text)


def is_plain_yes(text: str) -> bool:
    words = _PUNCTUATION.sub(" ", fold_words(text)).strip()
    return len(words) <= _LONGEST_YES and bool(_PLAIN_YES.fullmatch(words))


def opens_with_no(text: str, options: Sequence[str] = ()) -> bool:
    """Returns whether an answer, or the option that it names by its letter or number, begins with a no."""
    words = fold_words(text[:1000])
    return any(_is_no(without_label(each)) for each in (words, _named_option(words, options)))


def _is_no(words: str) -> bool:
    opening = _FILLERS.sub("", words, count=1)
    return words.startswith(_THUMBS_DOWN) or bool(_NO.match(opening) and not _AGREEING_NO.match(opening))


def _named_option(words: str, options: Sequence[str]) -> str:
    if named := re.match(r"(?:option )?\(?([a-z]|\d{1,2})(?:$|[^\sa-z0-9'])", words):
        for number, option in enumerate(options, 1):
            label = LABEL.match(fold_words(option))
            if named[1] == (label[1] if label else str(number)):
                return option
    return ""
