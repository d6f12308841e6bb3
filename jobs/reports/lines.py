"""Splits a message into lines and strips the Markdown marks from each.

A CommonMark parser would miss much of what models write: `・` bullets, `１．` numbers, `【headings】`.
"""

import re
from dataclasses import dataclass, replace
from enum import Enum, auto

from jobs.reports.text import unbold

_FENCE = re.compile(r"(`{3,}|~{3,}(?!~))([^`]*)")
_RULE = re.compile(r"[-=_*─━―＝][-=_*─━―＝ ]{2,}")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[-|: ]+")
_QUOTE = re.compile(r"^(?: {0,3}> ?)+")
_HASHES = re.compile(r"(?:[#＃]{6}|[#＃]{1,5}(?![#＃]))(?!\d+ )")
_BULLET = re.compile(r"(?:[-*+–—]\s|[・･•●○◦‣▪－＊]|-(?=[^\x00-\x7f]))\s*(?:\[[ xX]\]\s+)?")
_NUMBER = re.compile(
    r"""(?:
        (?:[QＱ]|question|decision|質問|問|要?判断|確認|論点|その)\s?\#?[\d①-⑳]{1,3}
            (?:[.．:：)）、]|\s[-–—]|(?=\s)|$)
      | [QＱ][.．:：]
      | (?:\d{1,2}[.-])?\d{1,3}(?:[)）、]|[．：](?!\d)|[.:](?![\da-z])|\.(?=(?-i:[A-Z][a-z]+)\s))
      | [(（\[【]Q?\d{1,3}[)）\]】](?!\()
      | [①-⑳❶-❿] | \d\ufe0f?\u20e3 | \#\d{1,3}[.:]?(?=\s) | [一二三四五六七八九][、．]
    )\s*""",
    re.VERBOSE | re.IGNORECASE,
)
_BOLD = re.compile(r"(\*\*|__)(?:(?!\1).)+\1[:：]?")
_RUN_IN_HEADING = re.compile(
    r"(?:(?<=[。！])|(?<=[^\W\d][.!] ))(?=(?:\*\*)?"
    r"(?:要判断事項|確認してほしい成果物|decisions? needed|open questions?|artifacts to review)\**[:：])",
    re.IGNORECASE,
)
_SIGNS = "■□◆◇▼▶►◎【"


class LineKind(Enum):
    BLANK = auto()
    CODE = auto()
    HEADING = auto()
    ITEM = auto()
    PROSE = auto()
    ROW = auto()
    TABLE_HEAD = auto()


@dataclass(frozen=True, slots=True)
class ReportLine:
    kind: LineKind
    raw: str
    text: str = ""  # Without hashes, bullet and number.
    indent: int = 0
    number: str = ""
    style: str = ""  # What sets a heading off: "#", "**", "■", "=" for underlined.
    level: int = 0  # How many hashes.

    @property
    def is_quoted(self) -> bool:
        return bool(_QUOTE.match(self.raw))

    @property
    def cells(self) -> list[str]:
        return [cell.strip() for cell in re.split(r"(?<!\\)\|", self.text.strip("|"))]


def read_lines(message: str) -> list[ReportLine]:
    raws = _unwrap(message.split("\n"))
    code = _fenced(raws)
    lines: list[ReportLine] = []
    for index, raw in enumerate(raws):
        if index in code:
            lines.append(ReportLine(LineKind.CODE, raw, raw.strip()))
        else:
            for part in _RUN_IN_HEADING.split(raw):
                _append(lines, part)
    return lines


def read_line(raw: str) -> ReportLine:
    unquoted = _QUOTE.sub("", raw).replace("\u3000", "  ").expandtabs(4)
    indent = len(unquoted) - len(unquoted.lstrip())
    text = _QUOTE.sub("", raw).strip()
    if not text or _RULE.fullmatch(text):
        return ReportLine(LineKind.BLANK, raw)
    if text.startswith("|"):
        return ReportLine(LineKind.ROW, raw, text, indent)
    if hashes := _HASHES.match(text):
        number, text = _take_number(text[hashes.end() :].strip("# \u3000"))
        return ReportLine(LineKind.HEADING, raw, text, indent, number, "#", hashes.end())
    if bullet := _BULLET.match(text):
        number, text = _take_number(text[bullet.end() :])
        return ReportLine(LineKind.ITEM, raw, text, indent, number)
    style = _style(text)
    number, text = _take_number(text.lstrip(_SIGNS[:-1]).lstrip())
    kind = LineKind.HEADING if style else LineKind.ITEM if number else LineKind.PROSE
    return ReportLine(kind, raw, text, indent, number, style)


def _style(text: str) -> str:
    if text[0] in _SIGNS:
        return text[0]
    return "**" if _BOLD.fullmatch(text) else ""


def _take_number(text: str) -> tuple[str, str]:
    if number := _NUMBER.match(text):
        return number[0].strip(), text[number.end() :]
    if text.startswith("**") and (number := _NUMBER.match(bare := unbold(text))):
        return number[0].strip(), bare[number.end() :]
    return "", text


def _append(lines: list[ReportLine], raw: str) -> None:
    """Adds a line, which may show that the one above is a table's head or an underlined heading."""
    line = read_line(raw)
    above = lines[-1] if lines else ReportLine(LineKind.BLANK, "")
    if "|" in above.text and _TABLE_RULE.fullmatch(raw.strip()):
        lines[-1] = replace(above, kind=LineKind.TABLE_HEAD, raw=f"{above.raw[:2000]}\n{raw}")
        return
    if above.kind in (LineKind.TABLE_HEAD, LineKind.ROW) and line.kind is LineKind.PROSE and "|" in raw:
        line = replace(line, kind=LineKind.ROW)
    elif above.kind is LineKind.PROSE and _RULE.fullmatch(raw.strip()):
        lines[-1] = replace(above, style="=")
    lines.append(line)


def _fenced(raws: list[str]) -> set[int]:
    """Returns the line numbers in closed code fences.

    An unclosed one must not hide the rest of the report.
    """
    code: set[int] = set()
    opener, start = "", 0
    for index, raw in enumerate(raws):
        fence = _FENCE.fullmatch(raw.strip())
        if fence and not opener:
            opener, start = fence[1], index
        elif fence and fence[1].startswith(opener) and not fence[2]:
            code.update(range(start, index + 1))
            opener = ""
    return code


def _unwrap(raws: list[str]) -> list[str]:
    """Removes a Markdown fence that wraps the whole message."""
    fence = _FENCE.fullmatch(raws[0].strip())
    if not fence or fence[2].strip().lower() not in ("", "md", "markdown"):
        return raws
    inner = raws[1:-1]
    closed_early = any(raw.strip() == fence[1] for raw in inner)
    return inner if raws[-1].strip() == fence[1] and not closed_early else raws
