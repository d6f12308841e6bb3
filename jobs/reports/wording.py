"""Classifies text by whether it asks, says "none", introduces a list or adds a detail."""

import re

from jobs.reports.text import any_of, fold

_NOT_PROSE = re.compile(r"`[^`]*`|https?://\S+")
_QUESTION = any_of(
    r"\?(?![a-z0-9=])",
    r"(?<!いくつ)(?<![何誰確静僅ほず])(?<!どこ)か[なね]?(?:[。.)」*]|$)",
)
_REQUEST = any_of(
    r"(?:^|[.;:,!—] |please |but |you (?:must |should |to )?)"
    r"(?:decide|choose|pick|confirm|approve|advise|select|clarify|tell me)\b(?! if you)",
    r"(?:^|[.;:,!—] |but )(?:should|shall|may|can|could) (?:i|we|you)\b",
    r"\b(?:do|would) you (?:want|like|prefer)\b|\blet me know (?:which|whether|what|how|when)\b",
    r"(?<!no )(?<!not )(?<!n't )(?<!nothing )(?<!nothing that )(?<!none that )"
    r"\b(?:needs?|awaiting|waiting (?:for|on)|like) (?:your|an?) "
    r"(?:decision|approval|confirmation|answer|input|call|ok|go-ahead|sign-off)\b",
    r"\b(?:need to know|your call|up to you|to be decided|undecided|one question|needs deciding)\b",
    r"\b(?:(?:need|like|want) you to|(?<!nothing )(?:is|are|remains?) still open)\b",
    r"(?:決めて|選んで|教えて|聞かせ|(?:判断|指示|回答|承認|選択|決定|指定|検討|許可)(?:して|を)?)"
    r"(?:ください|下さい|ほしい|欲しい|いただ[きけ]|頂[きけ]|もら[いえ]|お?願い|仰ぎ)",
    r"(?:確認|相談)(?:させて|したい)|伺いたい|(?:判断|承認|確認)が必要(?:です|。|$)|(?:判断|承認)待ち",
    r"(?:よい|良い|いい|よろしい|べき|どうする)か(?!ら|も|[はを][^。]{0,12}(?:済|ました))",
)
_EXCEPTION = any_of(
    r"^[^.;]{0,40}\b(?:except|other than|apart from|aside from|besides)\b|\bexcept whether\b",
    r"(?:^|\W)あり(?:\W|$)|: [^.:]{1,40} or [^.:]{1,40}\.?$|(?:どちら|どれ|いずれ)(?:にする|を選)",
    r"\b(?:but|however|though)\b.{0,200}\b(?:whether|please|let me know if (?:i|we) should)\b",
    r"(?:ただし|但し|ただ|しかし|ですが|ませんが).{0,200}(?:ください|下さい|お願い|ほしい|かどうか)",
)
_COURTESY = any_of(
    r"(?:何か|なにか|問題|不明|質問|気になる|必要|要望|修正)[^。]{0,12}(?:あれば|あったら|ましたら|場合)"
    r"[^。]{0,30}",
    r"(?:please )?(?:let me know|tell me) if (?:you|any|there)[^.?]{0,100}",
)
_NOW = (
    r"(?:at (?:this|the) (?:point|time|stage|moment)|at present|(?:for|right) now|currently|so far|"
    r"this (?:time|round|run)|for this \w+|from (?:you|me|my side|the owner)|on (?:your|my) \w+|"
    r"here|today|yet|really|at all|to (?:proceed|merge|continue))"
)
_NEEDED = (
    r"(?:needed|required|necessary|pending|outstanding|open|remaining|remains?|left|blocking|"
    r"to (?:decide|make|ask|report|review|confirm|answer)|for you(?: to \w+)?)"
)
_TAIL = rf"(?: (?:is|are|that|{_NEEDED}|{_NOW})){{0,6}}"
_NOW_JA = (
    r"(?:(?:現時点|現段階|現状|現在|今回|今のところ|いまのところ|今|本件|こちらから)で?は?の?|"
    r"特に|とくに|特段|別に)"
)
_ABSENT = r"(?:なし|無し|ナシ|ない|無い|ありません|ございません|不要|0件)(?:です|でした)?"
_BARE_NONE = any_of(
    rf"(?:{_NOW} )?(?:there (?:are|is) )?(?:none|nothing|nil|nope|no|n/?a|not applicable|empty|0|"
    rf"not (?:needed|required|at this (?:time|point|stage)|right now|yet)|"
    rf"all (?:clear|good|settled))(?: else| further)?{_TAIL}",
    r"(?:none|nothing) (?:that|which|needed|required|for (?:this|now|you)|from|at this|you) .{1,60}",
    rf"{_NOW_JA}{{0,3}} ?(?:該当|特記事項)?(?:{_ABSENT}|無)(?:が| (?!or |vs|/|[かとでにの]).*)?",
)
_NO_DECISIONS = any_of(
    rf"(?:so |and |{_NOW} )?(?:there (?:are|is) |i have |we have |i need )?(?:currently )?no "
    r"(?:(?:further|other|more|open|new|additional|outstanding|pending|remaining|blocking|owner|"
    r"user) ){0,3}(?:(?:decisions?|questions?|input|actions?|blockers?|approvals?|items?)"
    rf"(?: or | and )?){{1,2}}{_TAIL}",
    rf"(?:so )?(?:there is |there's )?nothing (?:else |further |more )?(?:is )?{_NEEDED}{_TAIL}",
    rf"nothing (?:that )?(?:needs|requires) (?:your|a) \w+{_TAIL}",
    rf"i (?:don't|do not) (?:need|have) (?:any(?:thing| decisions?| questions?| input)){_TAIL}",
    r".{0,30}(?:(?:判断|確認|相談|決めて|決定|特筆|該当).{0,12}(?:事項|こと|点|項目|もの|件)|"
    rf"判断|質問|判断の必要)[はも]?{_NOW_JA}{{0,2}}(?:必要)?{_ABSENT}",
)
_ONLY_THE_REST = re.compile(r"\b(?:other|else|otherwise)\b|他|ほか|以外")
_NO_OTHERS = re.compile(rf"(?:(?:上記|それ|これ)以外|その他|他|ほか)に?は?{_NOW_JA}?{_ABSENT}")
_FILLER = re.compile(rf"{_NOW}|{_NOW_JA}|otherwise")
_CLAUSE_END = any_of(
    r"(?<!no)\.(?![a-z\d])|\.(?![a-z]| ?\d)",  # Not the dot of "none.wav" or "No. 3".
    r"[。,、;:!()\[\]「」【】—–―※…]| -+ ",
)
_DECORATION = re.compile(r"[^\w\s/']|_")
_DETAIL = re.compile(
    r"\W{0,4}(?:(?:my |our )?recommend\w*|suggest\w*|options?|choices|context|background|why|reasons?|"
    r"alternatives?|alternatively|代案|代替案|別案|"
    r"rationale|notes?|impact|pros?|cons?|trade-?offs?|default|details?|risks?|current(?:ly)?|fyi|"
    r"推奨案?|推奨理由|おすすめ|お勧め|選択肢|候補|背景|理由|補足|影響|現状|状況|詳細|注意?|参考|"
    r"メリット|デメリット|利点|欠点)[* ]{0,3}(?:[:】]|$)|※"
)
_LEAD_IN = any_of(
    r"\b(?:the following|below|(?:two|three|four|five|a few|some|several|\d+) (?:\w+ )?"
    r"(?:things|questions|decisions|points|items))\b|\b(?:questions|decisions|these):$",
    r"^(?:please (?:confirm|decide|answer|advise)|before .{1,40})\W{0,2}:\W{0,2}$",
    r"以下|下記|次の\d?[点件]|[\d二三四五][点件つ]",
)
_REFERS_TO_EARLIER = any_of(
    r"^\W*(?:unchanged|no changes?|(?:the )?same(?: as \w+.*)?|(?:as|see) (?:above|before|earlier))"
    r"(?: ?[^\w ]| from| since|$)",
    r"\b(?:still (?:stands?|open|appl(?:y|ies))|(?:previous|earlier|last) (?:message|report))\b",
    r"^\W*(?:no|nothing) new\b",
    r"^\W*(?:変更|追加)は?(?:なし|ありません)|同上|(?:前回|上記|前述|先ほど|先程)(?:の報告)?(?:と同|の[と通]|を?参照|から変)",
)
_CHOICE = any_of(
    r"\b(?:which|choose|pick|select|either|one of|options?|choices|or)\b",
    r"どちら|どれ|どの|いずれ|選んで|選択|候補",
)


def is_question(text: str) -> bool:
    return bool(_QUESTION.search(_prose(text)))


def asks(text: str) -> bool:
    """Returns whether the text wants an answer, as a question or as a request."""
    prose = _prose(text)
    return bool(_QUESTION.search(prose) or _REQUEST.search(_COURTESY.sub("", prose)))


def says_none(text: str) -> bool:
    """Returns whether the text says that there is nothing, with at most a harmless remark."""
    clauses = _clauses(text)
    if not clauses:
        return not any(sign in text for sign in "?？")
    denies = _BARE_NONE.fullmatch(clauses[0]) or any(map(_denies_decisions, clauses))
    if not denies or is_question(text) or makes_exception(text):
        return False
    return not asks(re.sub(r"(?i)nothing (?:left |else )?for you to \w+", "", text))


def _denies_decisions(clause: str) -> bool:
    return len(clause) < 120 and bool(_NO_DECISIONS.fullmatch(clause) or _NO_OTHERS.fullmatch(clause))


def makes_exception(text: str) -> bool:
    return bool(_EXCEPTION.search(_COURTESY.sub("", _prose(text))))


def concerns_only_the_rest(text: str) -> bool:
    """Returns true for "No other decisions", which does not cancel the decisions around it."""
    return any(_ONLY_THE_REST.search(clause) for clause in _clauses(text)[:1])


def refers_to_earlier(text: str) -> bool:
    """Returns true for "Same as above" and the like."""
    return len(text) < 120 and bool(_REFERS_TO_EARLIER.search(fold(text))) and not asks(text)


def is_detail(text: str) -> bool:
    """Returns true for "Background: …" and the like, which belong to the question above."""
    return bool(_DETAIL.match(fold(text[:60])))


def introduces_questions(text: str) -> bool:
    folded = fold(text)
    is_choice = offers_choice(text) and not re.search("questions|decisions", folded)
    return bool(_LEAD_IN.search(folded)) and not is_choice and not is_question(text)


def offers_choice(text: str) -> bool:
    return bool(_CHOICE.search(fold(text)))


def _prose(text: str) -> str:
    return _NOT_PROSE.sub("code", fold(text)).replace("**", "")


def _clauses(text: str) -> list[str]:
    bare = (_DECORATION.sub("", clause).strip() for clause in _CLAUSE_END.split(fold(text)))
    return [clause for clause in bare if clause and not _FILLER.fullmatch(clause)]
