"""Splits prose into sentences and tells which of them ask the owner something.

Outside a decisions section nothing says that a question is meant, so these tests are stricter than `asks`.
"""

import re

from jobs.reports.text import any_of, fold, unbold

MAX_PROSE = 2000

_LITERAL = re.compile(
    r"`[^`]*`|https?://[!-~]*[\w/]|\"[^\"]{0,300}\"|“[^“”]{0,300}”|「[^「」]{0,300}」|『[^『』]{0,300}』|"
    r"(?<!\w)'[^']{1,200}\?'|\b(?:e\.g|i\.e|vs|etc)\.(?= [a-z`(\"]|,)|\b(?:e\.g|i\.e|vs)\."
)
_ASIDE = re.compile(r"(?<=\S) ?[(（][^()（）]{0,200}[)）]")
_SENTENCE_END = re.compile(r"(?:[.!]+[*_)]*(?=\s|$)|[?？。！][?？!！]*[*_)）]*(?![a-z0-9=&.:]))\s*")
_TRAILING = re.compile(r"[^\w?:]{1,12}$")
_QUESTION = any_of(
    r"\?$",
    r"(?:ます|です|ません|でしょう|ましょう)か(?:ね)?$|(?:[てで](?:よい|良い|いい)|べき|どうする|にする)か$",
    r"^(?:shall|should|may|can) (?:i|we) |^(?:do|would) you (?:want|like|prefer|rather)\b|^want me to ",
)
_STEM = any_of(
    r"(?:^|[,:—-] )(?:(?:shall|should|can|could|do|would) (?:i|we|you)|want me to|"
    r"is (?:it|this)|are you)\b.*:$",
    r"^(?:which|how|what|where) (?:\w+ ){0,3}(?:do|would|should|shall) (?:you|i|we)\b.*:$",
    r"\bshould (?:the|it|this|they)\b.*:$",
)
_REQUEST = any_of(
    r"\b(?:let me know|tell me) (?:which|whether|how you|what you|where you|who |your |the )",
    r"\blet me know if (?:i|we) (?:should|can|may)\b|\blet me know if .{3,100},? or (?:if|whether) you",
    r"\b(?:please|kindly) (?:\w+ and )?(?:confirm|choose|pick|decide|select|advise|clarify|approve|specify|"
    r"provide|share|paste|tell me)\b",
    r"^(?:just )?(?:pick|choose) (?:one|an option|which|a or b)\b",
    r"^(?:reply|answer) (?:with |quote|yes|a\b|1)|^(?:type|say) \S{1,20} to (?:confirm|proceed|continue)",
    r"\blet me know if (?:this|that|the \w+) (?:looks|sounds) \w+,? (?:and i|before|so i)",
    r"\b(?:need|needs|awaiting|await|waiting (?:for|on)) your (?:\w+ )?"
    r"(?:decision|approval|confirmation|answer|input|call|ok|go-ahead|sign-off|choice)\b",
    r"\b(?:let me know|tell me):$|^(?:it's |that's )?(?:your call|up to you)$",
    r"\bi need (?:you to (?:decide|choose|pick|confirm|tell)|to know (?:which|whether|what|if))\b",
    r"(?:教えて|決めて|選んで|お選び|お知らせ|お聞かせ|聞かせて|お答え|(?:判断|指示|回答|承認|選択|指定|教示|許可)(?:して|を)?)"
    r"(?:ください|下さい|ほしい|欲しい|いただ[きけ]|頂[きけ]|もら[いえ]|お?願い)",
    r"確認させて(?:ください|下さい)|(?:判断|承認|指示|回答)を?お?待ち(?:して|です)",
    r"(?:よい|良い|いい|よろしい|べき)か.{0,6}確認(?:ください|して|を?お願い)",
)
_CONDITIONAL = any_of(
    r"^(?:if|when|whenever|in case|should you|otherwise)\b|\b(?:if|when) (?:you|it|any\w*|there|that)\b",
    r"\b(?:no|not|n't|nothing|never) (?:\w+ )?(?:needs?|await|wait)|n't need|what you think|how it goes",
    r"(?:あれば|あったら|ましたら|場合|際[はに]|必要なら|必要であれば|ようなら|ようでしたら|いつでも|気軽に|遠慮なく)",
)
_IDLE = any_of(
    r"\b(?:any|some)thing (?:else|more|further|specific|in particular)\b|\bwhat else\b",
    r"\bany (?:\w+ ){0,2}(?:questions?|help|assistance)\b|\b(?:have|there) (?:other |more )?questions\b",
    r"\b(?:any|a specific) (?:other|more|further|additional)\b|\bneed (?:anything|any|more|further) \w*",
    r"\b(?:explain|elaborate|clarify|expand|go|dive|dig|walk)\b.{0,40}\bany(?:thing)?\b",
    r"\b(?:make|like|want|need) any (?:\w+ )?(?:changes|adjustments|modifications|tweaks|improvements)",
    r"\b(?:adjust|change|tweak|modify|add) anything\b|^(?:is there )?anything (?:you|i can)\b",
    r"\b(?:how|what) (?:can|may) i (?:help|assist|do for)|\b(?:like|need|want) (?:any |some )?help with\?",
    r"\bwhat\b.{0,40}\b(?:work on|do|tackle|build) (?:next|today)\b",
    r"\bwhat would you like (?:\w+ )?(?:to work on|(?:to )?help with)\b",
    r"^(?:is|are) there (?:a|any) (?:specific|particular)\b.*\byou(?:'d| would)? (?:like|want)\b",
    r"^what(?:'s| is)? next\b|\b(?:that|this) (?:help|answer your question|clear (?:it|things) up)\?",
    r"(?:他|ほか|その他|追加)(?:に|で|の|にも)?.{0,24}(?:あり|ござい)ま[すせ]",
    r"(?:何か|なにか).{0,24}(?:あり|ござい)ま[すせ]|(?:不明|質問|気になる).{0,8}(?:あり|ござい)ま[すせ]",
    r"(?:何を?|なにを?|何か)お?手伝|次は?何を|次に何を",
)
# These words make a real question of one that would otherwise be idle.
_PENDING = any_of(
    r"\b(?:before (?:i|we)|or (?:shall|should|can) (?:i|we)|or (?:is|are) (?:it|this|we|you)|or proceed)\b",
    r"^(?!.{0,40}\b(?:any|anything|something|questions)\b).{12,},? or\b",
    r"^(?:shall|should) (?:i|we) (?!.{0,20}anything else)|それとも|前に",
)
_ABOUT_WISHES = (
    r"^(?:what|how|where|who|when)\b.*\b(?:you|your|should|shall|primary|main (?:goal|purpose|use)|use case|"
    r"priority|preferred|desired|intended|target|scope|most important|matters most)\b"
)
_ADDRESSED = any_of(
    r"\b(?:you|your|you'd|you're|want me|shall (?:i|we)|(?:should|may|can) (?:i|we))\b",
    _ABOUT_WISHES,
    r"^(?:ok|okay|good|proceed|continue|go ahead|should|which|sounds?|looks?)\b",
    r"\b(?:look|sound|seem)s? (?:right|good|ok|okay|correct|reasonable)\b|\b(?:ok|okay|acceptable)\?",
    r"ますか|ましょうか|ませんか|(?:よい|良い|いい|よろしい|大丈夫|いかが|どう|べき|希望|必要)(?:です|でしょう)か",
    r"どちら|どれ|どの|いずれ|[いk]\?$|ます\?$",
)
_RHETORICAL = any_of(
    r"^(?:so |but |and )?(?:why(?! don't)|how (?:do|does|did|can) (?:i|it|this)|what (?:if|happens|happened|"
    r"changed|went|was|caused)|who knew|guess what|remember)\b",
    r"^(?:なぜ|どうして)|^q ?\d{0,2} ?[.:].*\b(?:can|do) i\b|(?:ではない|じゃない)でしょうか",
)
_OPEN_CHOICE = any_of(
    r"\bwhich(?:ever)?\b|\b(?:prefer|preference|pick|choose|choice|option|approach|direction)\b",
    r"\b(?:how|what|where) (?:would|do|should|shall) (?:you|i|we)\b|\b(?:thoughts|your call|of these)\b",
    _ABOUT_WISHES,
    r"どちら|どっち|どれ|どの|いずれ|どう[しさ進]|どのように|いかが|選んで|選択|お選び|希望|番号",
)
_PICK = (
    r"(?:ones?|options?|approach(?:es)?|ways?|directions?|paths?|routes?|"
    r"of (?:these|those|them|the \w+)(?: \w+)?)"
)
_AGAIN = any_of(
    rf"(?:so,? )?which(?: {_PICK})?(?: (?:do|would|should|shall|is|works?|sounds?|fits?|suits?|feels?|makes?|"
    r"seems?|matches|appeals?|best)\b[^,]{0,50})?\?",
    r"(?:what do you think|thoughts|what(?:'s| is) your (?:preference|call|choice|pick|take))\?",
    r"what are your (?:thoughts|preferences|answers)(?: on (?:these|this|those)(?: \w+)?)?\?",
    r".{0,12}(?:回答|判断|指示|教えて|お知らせ|選んで)いただけ(?:れば|ると|たら).{0,40}",
    r"(?:how|what) (?:would|do) you (?:like|want|prefer)(?: (?:me )?to (?:proceed|do))?\?",
    r"(?:please |just )?(?:let me know|tell me) (?:which|how|what|your)\b[^?]{0,100}",
    r"(?:どちら|どれ|どの案|どの方針|どの方法|いずれ)[にがでをの].{0,16}(?:か|ください)[。?]?|いかが.{0,8}か[。?]?",
    r".{0,12}(?:ご?(?:回答|判断|指示)|教えて|お知らせ|選んで)を?(?:ください|お願い(?:いた)?します|いただけますか)[。?]?",
)


def split_sentences(text: str) -> list[str]:
    """Returns the sentences at the end of the text. A mark in code, quotes or brackets ends none."""
    text = unbold(text[-MAX_PROSE:])
    masked = _LITERAL.sub(lambda found: "x" * len(found[0]), text)
    masked = _ASIDE.sub(lambda found: re.sub(r"[.!?？。！]", "x", found[0]), masked)
    ends = [found.end() for found in _SENTENCE_END.finditer(masked)]
    parts = (text[start:end].strip() for start, end in zip([0, *ends], [*ends, None], strict=True))
    return [part for part in parts if part]


def is_asking(sentence: str) -> bool:
    """Returns whether the sentence asks or requests something, and is neither idle nor rhetorical."""
    bare = _bare(sentence)
    if _QUESTION.search(bare) or _STEM.search(bare):
        return not _is_idle(bare) and not _RHETORICAL.search(bare)
    request = _REQUEST.search(bare)
    if not request or _is_idle(bare):
        return False
    return request[0].startswith(("let me know if", "let me know which")) or not _CONDITIONAL.search(bare)


def is_addressed(sentence: str) -> bool:
    """Returns whether the wording alone shows that the sentence is meant for the owner."""
    bare = _bare(sentence)
    return bool(_ADDRESSED.search(bare) or _REQUEST.search(bare))


def is_stem(sentence: str) -> bool:
    """Returns true for "Would you like me to:", which the items under it complete."""
    bare = _bare(sentence)
    return bool(_STEM.search(bare)) and not re.search(
        r"clarify|confirm|tell me|answer|share|provide|know", bare
    )


def asks_owner(text: str) -> bool:
    """Returns whether the text holds a question that it does not go on to answer."""
    sentences = split_sentences(text)
    return any(is_asking(each) and (each is sentences[-1] or is_addressed(each)) for each in sentences)


def is_idle(text: str) -> bool:
    """Returns whether the text does no more than offer further help."""
    sentences = split_sentences(text) if len(text) < 200 else []
    return bool(sentences) and all(
        _is_idle(_bare(each)) and _QUESTION.search(_bare(each)) for each in sentences
    )


def is_open_choice(sentence: str) -> bool:
    return bool(_OPEN_CHOICE.search(_bare(sentence)))


def asks_again(text: str) -> bool:
    """Returns true for "Which do you prefer?", which adds nothing to a question above it."""
    return len(text) < 140 and bool(_AGAIN.fullmatch(fold(unbold(text)))) and " or " not in text


def _is_idle(bare: str) -> bool:
    return bool(_IDLE.search(bare)) and not _PENDING.search(bare)


def _bare(sentence: str) -> str:
    """Returns the sentence folded, without its literals, asides and closing decoration."""
    text = _LITERAL.sub(lambda found: "code" if found[0][0] in "`h" else "quote", sentence[-600:])
    text = fold(_ASIDE.sub("", text)).replace("*", "").strip("_ ")
    return re.sub(r"^\W+", "", _TRAILING.sub("", text))
