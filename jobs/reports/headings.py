"""Recognises a report's headings in their many wordings."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from jobs.reports.lines import LineKind, ReportLine
from jobs.reports.text import any_of, fold

_MAX_NAME = 90
_OWNER = r"(?:you|(?:the )?(?:owner|user|pm|human|reviewer))"
_WHOSE = r"(?:your |(?:the )?(?:owner|user|pm|human)(?:'s)? )?"
_INPUT = r"(?:decisions?|input|answers?|confirmations?|approvals?|clarifications?|call|feedback)"
_PLEASE = (
    r"(?:し?て(?:ほしい|欲しい|もらいたい)|(?:し?て|を)?(?:いただき|頂き)たい|を?お願いしたい|"
    r"(?:が|の)必要な|を要する|すべき|を仰ぎたい|を求める|したい|させて(?:ほしい|いただきたい)|待ちの?)"
)
_MATTER = r"(?:事項|こと|事|点|項目|内容|もの|件|ポイント|論点)"
_FROM_WHOM = r"(?:(?:オーナー|ユーザー?|pm|人間|あなた)(?:への|に|の|へ)?)?"
_FILES = r"(?:art[ie]facts?|deliverables?|files?|outputs?|renders?)"


class Topic(Enum):
    DECISIONS = auto()
    MIXED = auto()  # May hold questions among other things: a bare "Decisions", "Blockers".
    ARTIFACTS = auto()
    OTHER = auto()


_DECISIONS = any_of(
    rf"{_WHOSE}(?:{_INPUT}|decision points?) (?:is |are |still )?"
    rf"(?:needed|required|requested|pending|outstanding)(?: (?:from|by) {_OWNER})?"
    r"(?: (?:before|by|for|to) .+)?",
    r"(?:open|pending|outstanding|remaining|unresolved|required|needed|clarifying|follow ?up) "
    rf"(?:decisions?|questions?)(?: (?:for|from) {_OWNER})?",
    rf"(?:decisions?|questions?) (?:for {_OWNER}(?: to \w+)?|to (?:make|be made|take|answer|"
    rf"resolve|confirm)|(?:i|we) need(?: from {_OWNER})?|{_OWNER} needs? to make)",
    r"(?:(?:items?|things?|points?|questions?|decisions?) (?:that )?)?(?:i )?(?:needs?|needing|"
    rf"requires?|requiring|awaiting|waiting (?:on|for)|pending|for) (?:an? )?{_WHOSE}{_INPUT}",
    rf"(?:(?:items?|things?|points?) )?(?:for {_OWNER} )?to (?:decide|be decided)",
    r"questions?|please decide|your call|(?:owner|user) decisions?|what i need from you",
    rf"{_FROM_WHOM}要(?:判断|決定|相談|回答|承認){_MATTER}?(?:一覧|について|まとめ)?",
    rf"{_FROM_WHOM}[ごお]?(?:判断|決定|意思決定|相談|質問|回答|承認|決め|聞き|伺い){_PLEASE}{_MATTER}?",
    rf"{_FROM_WHOM}ご?(?:判断が必要|判断依頼|判断のお願い|質問|相談|未決定?|確認依頼|要確認){_MATTER}?",
    rf"{_FROM_WHOM}ご?確認(?:したい|が必要な|させて(?:ほしい|ください|いただきたい)){_MATTER}?",
    r"ご判断(?:ください|事項)|未解決の(?:質問|論点)|オープンクエスチョン",
)
_MIXED = any_of(
    r"(?:key |design )?decisions?|decision points?|blockers?|open (?:issues?|items?|points?)",
    r"actions? (?:needed|required)|unresolved",
    rf"{_FROM_WHOM}ご?(?:判断|確認|検討|要検討|保留|未解決|懸念|論点|お願い){_PLEASE}?{_MATTER}?",
)
_MENTIONS_QUESTIONS = re.compile(r"decision|decide|question|判断|質問|相談|要確認")
_SETTLED = re.compile(r"(?<!to be )\b(?:made|taken|resolved|answered|settled|log)\b|済|判断した")
_NOT_FOR_THE_OWNER = any_of(
    r"\b(?:faqs?|frequently|common|your|example|sample|research|interview|quiz|survey) (?:asked )?question",
    r"\banswers? to\b|\bquestions (?:and )? ?answers|よくある|想定質問|質問への|質問と回答",
)
_ARTIFACTS = any_of(
    rf"(?:{_FILES}|items?|things|what) (?:ready )?(?:to|for) (?:be )?{_WHOSE}(?:you to )?"
    r"(?:review(?:ed)?|check|listen(?: to)?|look at|inspect|preview|approval)",
    r"(?:review |generated |produced |output |final |updated |corrected )?"
    r"(?:art[ie]facts?|deliverables?)(?: produced| created| generated| list)?",
    r"outputs|(?:output|generated|review) files?|(?:for|to|please) review|for your review",
    rf"{_FROM_WHOM}(?:ご?(?:確認|レビュー|試聴|チェック|見|聴い|聞い)"
    rf"(?:{_PLEASE}|て(?:ほしい|欲しい|いただきたい|もらいたい)|用の?|対象の?)?|要確認の?)"
    r"(?:成果物|ファイル|音源|生成物)(?:一覧)?",
    r"(?:成果物|生成物|納品物|アーティファクト|出力ファイル|生成ファイル)(?:一覧|リスト|の確認|ファイル)?",
    r"確認してほしいもの|(?:レビュー|確認)対象",
)
_OTHER = any_of(
    r"summary|overview|status|results?|next(?: steps?)?|what's next|follow ?ups?|to ?do|commits?",
    r"(?:other |additional )?notes|change[sd](?: made)?|what (?:i did|changed|was done)|verification",
    r"tests?(?: results?| run)?|testing|(?:files? changed|(?:changed|modified) files)|known issues",
    r"decisions? (?:made|taken)|概要|要約|まとめ|結果|(?:変更|実施|作業|対応|実装)(?:点|内容|したこと)",
    r"変更(?:した)?ファイル|次の(?:作業|ステップ|一手|アクション)|今後の.{1,6}|残(?:作業|課題|タスク)",
    r"(?:テスト|検証)(?:結果)?|コミット|決定事項|やったこと|備考",
)
_NAME_END = re.compile(r"[:：】\]]|(?<=\S)\*\*|(?<=\w)__|\s[-–—]\s|[—―→]|(?<=事項)は|\s(?=特?に?なし)")
_NAME_PARTS = re.compile(r"[()/|・&,、]| and | or |および|(?<=[物項問])と")
_DECORATION = re.compile(r"</?[a-z\d]{1,8}>|[^\w\s()/|・&,、']|_")
_NUMBERED_DECISION = re.compile("decision|question|要?判断|質問", re.IGNORECASE)
_EMPTY = re.compile(r"\((?:none|n/a|0件?|特?に?(?:なし|無し))\)")
_COUNT = re.compile(r"^(?:\d+|one|two|three|four|[ivx]+) | ?\d+ ?[件点つ]?$")


@dataclass(frozen=True, slots=True)
class Heading:
    line: ReportLine
    name: str
    rest: str  # What follows the name on the same line.
    topic: Topic | None

    @property
    def style(self) -> str:
        if self.line.kind is LineKind.ITEM:
            return "1." if self.line.number else "-"
        return self.line.style or ("**" if self.line.text.startswith("**") else ":")


def read_heading(line: ReportLine) -> Heading | None:
    """Returns the line as a heading if it is formatted as one, is a `label:`, or is a known name."""
    if line.kind is LineKind.ROW:
        return _row_heading(line)
    if line.kind not in (LineKind.HEADING, LineKind.ITEM, LineKind.PROSE):
        return None
    if line.kind is LineKind.HEADING and _NUMBERED_DECISION.match(line.number):
        return Heading(line, line.number, line.text, Topic.MIXED)
    end = _NAME_END.search(line.text, 1, _MAX_NAME)
    name, rest = (line.text[: end.start()], line.text[end.end() :]) if end else (line.text, "")
    if rest.count("**") % 2:
        rest = rest.replace("**", "", 1)
    if not rest and _EMPTY.search(fold(name)):
        rest = "None"
    topic = _topic(name, is_heading=line.kind is LineKind.HEADING)
    if topic or end or line.style:
        return Heading(line, name.strip("*_【[ "), rest.lstrip(":：—–→ \u3000"), topic)
    return None


def _row_heading(row: ReportLine) -> Heading | None:
    """Reads a heading from the first column, where a report written as a table names its sections."""
    name, *rest = row.cells
    topic = _topic(name, is_heading=False)
    is_section = topic in (Topic.DECISIONS, Topic.ARTIFACTS) and any(rest)
    return Heading(row, name.strip("*"), " ".join(rest), topic) if is_section else None


def _topic(name: str, *, is_heading: bool) -> Topic | None:
    if len(name) > _MAX_NAME:
        return None
    bare = _DECORATION.sub("", fold(name).replace("(s)", "s").replace("-", " "))
    if is_heading and _NOT_FOR_THE_OWNER.search(bare):
        return Topic.OTHER
    if _SETTLED.search(bare) and not _DECISIONS.search(bare.replace("question", "")):
        return Topic.OTHER if _MENTIONS_QUESTIONS.search(bare) and is_heading else None
    parts = [part for each in _NAME_PARTS.split(bare) if (part := _COUNT.sub("", each.strip()))]
    if not is_heading and "(" not in bare and not all(map(_topic_of_name, parts)):
        return None  # A sentence that happens to hold the word.
    topics = [_topic_of_name(part) for part in parts]
    if not is_heading and topics and topics[0] is None:
        return None
    if Topic.DECISIONS in topics:
        return Topic.MIXED if Topic.OTHER in topics else Topic.DECISIONS
    for topic in (Topic.ARTIFACTS, Topic.MIXED):
        if topic in topics:
            return topic
    if is_heading and _MENTIONS_QUESTIONS.search(bare):
        return Topic.MIXED
    return topics[0] if topics else None


@lru_cache(maxsize=64)
def _topic_of_name(name: str) -> Topic | None:
    name = name if name.isascii() else name.replace(" ", "")
    for topic, pattern in (
        (Topic.DECISIONS, _DECISIONS),
        (Topic.ARTIFACTS, _ARTIFACTS),
        (Topic.OTHER, _OTHER),
        (Topic.MIXED, _MIXED),
    ):
        if pattern.fullmatch(name):
            return topic
    return None
