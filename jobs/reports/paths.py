"""Extracts the file paths that an artifacts section lists."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from jobs.reports.disk import IsFile, match_on_disk
from jobs.reports.lines import LineKind, ReportLine
from jobs.reports.sections import ReportSection
from jobs.reports.text import EXTENSION, unbold
from jobs.reports.wording import says_none

_MAX_WORD = 4096
_MAX_LINES_ON_DISK = 600
_MARKED = re.compile(
    r"""!?\[[^\[\]]*\]\((?:<(?P<angled>[^<>]+)>|(?P<link>(?:[^()"]|\([^()]*\))+)(?:"[^"]*")?)\)
      | (?<!`)`+(?P<code>[^`]+)`+
      | "(?P<quoted>[^"`]+)" | [「『“](?P<bracketed>[^「」『』“”`]+)[」』”]""",
    re.VERBOSE,
)
_BREAKS = r"\s,、，;；:：|<>→—―。"
_WORD = re.compile(rf"(?:[a-z]{{2,8}}://|[A-Z]:\\)?[^{_BREAKS}]+")
_UP_TO_EXTENSION = re.compile(rf".*?[^.]{EXTENSION}")
_SPACED = re.compile(rf"(?:[^{_BREAKS}]|[ \u3000、,]){{1,200}}?{EXTENSION}")
_SENTENCE_WORD = re.compile(
    r"(?:^|\s)(?:see|listen|open|check|review|play|please|updated|added|is|are|to|at|from|[-–/])\s",
    re.IGNORECASE,
)
_JAPANESE_LEAD = re.compile(r"^[^/]*?(?:[(（はを](?=[A-Za-z0-9_.~-]*/)|[(（](?=[A-Za-z0-9_-]+\.[A-Za-z]))")
_LABEL = re.compile(r"^[^/]*[】=＝…](?=[A-Za-z0-9_.~-]*/)|^…+|^[^【】/]*【(?=[^】]*\.[A-Za-z0-9]+】)")
_FOLDER = re.compile(r"(?:~|\.{1,2})?/[\w.].*|.*\w/|.*/\*+|.*(?:^|/)\.[A-Za-z]\w+")
_BARE_NAME = re.compile(r"[\w.~-]+(?:/[\w.-]+)+|[A-Z][a-z]+file|README|LICENSE|CHANGELOG")
_ABBREVIATION = re.compile(r"e\.g|i\.e|a\.m|p\.m|n/a|a/b|and/or|before/after|yes/no", re.IGNORECASE)
_URL = re.compile(r"(?!file:)[a-z][a-z0-9+]{1,15}://|mailto:|www\.|#", re.IGNORECASE)
_POSITION = re.compile(r"(?::\d{1,6}(?:[-:]\d{1,6})?|#L\d{1,6}(?:-L?\d{1,6})?)$")
_ASIDE = re.compile(r"[(（][^()（）]*[)）]")
_LEADS = re.compile(r"(?:files?|things|items?|what) to (?:look at|check|inspect)", re.IGNORECASE)
_SOURCE_FILE = re.compile(
    r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|kt|swift|c|cc|cpp|h|cs|php|sh|vue|toml|ya?ml)$"
)
_JOINER = re.compile(r"(?:(?:[,、，;/／&+・→]|and|or|vs\.?|と|および) ?){1,2}(?:[\w ]{1,20}[:：])?|")


@dataclass(frozen=True, slots=True)
class _Mention:
    path: str
    start: int
    end: int


def read_paths(sections: list[ReportSection], is_file: IsFile | None = None) -> tuple[str, ...]:
    """Returns the listed paths. With `is_file`, the disk settles where each name begins and ends."""
    paths: dict[str, str] = {}
    for section in sections:
        listed = [path for _, found in paths_by_line(section.lines, is_file) for path in found]
        if not _points_at_code(section, listed):
            for path in listed:
                paths.setdefault(path.removeprefix("./"), path)
    return tuple(paths.values())


def names_file(line: ReportLine) -> bool:
    return bool(_in_text(line.text, must_lead=line.kind is LineKind.PROSE))


def _points_at_code(section: ReportSection, listed: list[str]) -> bool:
    """Returns true for "Files to look at" over source files, which are leads and not results."""
    return bool(_LEADS.search(section.heading.name)) and any(map(_SOURCE_FILE.search, listed))


def paths_by_line(lines: list[ReportLine], is_file: IsFile | None) -> Iterator[tuple[ReportLine, list[str]]]:
    """Yields each line that has text, with the paths that it lists."""
    last: ReportLine | None = None  # The last line that listed a file, or said that there is none.
    for index, line in enumerate(lines):
        disk = is_file if index < _MAX_LINES_ON_DISK else None
        if line.kind is LineKind.ROW:
            yield line, match_on_disk(line.raw, list(_in_row(line)), disk)
        elif line.text and line.kind is not LineKind.TABLE_HEAD:
            is_remark = _is_remark(line, last) or _says_no_files(line)
            paths = _in_text(line.text, must_lead=is_remark)
            if paths or not is_remark:
                paths = match_on_disk(line.raw, paths, disk)
            yield line, paths
            if paths or _says_no_files(line):
                last = line


def _says_no_files(line: ReportLine) -> bool:
    """Returns true for "None (only a.py changed)", but not for a label, as in `なし: inst.wav`."""
    start = re.split("[(（。]|\\. ", line.text[:60])[0]
    return any(map(str.isalpha, start)) and not re.search("[:：/]", start) and says_none(start)


def _is_remark(line: ReportLine, last: ReportLine | None) -> bool:
    """Returns whether the line is a remark under an entry or after the list, so its files are not listed."""
    if last is None:
        return False
    after_list = line.kind is LineKind.PROSE and (last.kind is LineKind.ITEM or _says_no_files(last))
    return after_list or line.indent > last.indent + 1


def _in_row(row: ReportLine) -> Iterator[str]:
    found = False
    for cell in row.cells:
        paths = _in_text(cell, must_lead=found)
        if not found or [cell.strip("`*")] == paths or (cell.endswith(")") and "](" in cell):
            yield from paths
        found = found or bool(paths)


def _in_text(text: str, *, must_lead: bool) -> list[str]:
    """Returns the first path and those joined to it by a comma or the like. The rest is a remark."""
    text = unbold(text) if "/**" not in text else text
    return _joined(text, must_lead=must_lead) or _without_extension(text)


def _without_extension(text: str) -> list[str]:
    name = re.split(r" [-–—(]|[:：（]", text, maxsplit=1)[0]
    is_path = name.isascii() and _BARE_NAME.fullmatch(name) and any(map(str.isalpha, name))
    return [name] if is_path and not _ABBREVIATION.fullmatch(name) else []


def _joined(text: str, *, must_lead: bool) -> list[str]:
    paths: list[str] = []
    end = 0
    for mention in _mentions(text):
        gap = text[end : mention.start]
        if paths and not _JOINER.fullmatch(" ".join(_ASIDE.sub("", gap).split())):
            break
        if not paths and must_lead and any(map(str.isalnum, gap)):
            break
        paths.append(mention.path)
        end = mention.end
    return paths


def _mentions(text: str) -> Iterator[_Mention]:
    position = 0
    for marked in _MARKED.finditer(text):
        yield from _plain_mentions(text, position, marked.start())
        if path := _marked_path(marked):
            yield _Mention(path, *marked.span())
        position = marked.end()
    yield from _plain_mentions(text, position, len(text))


def _marked_path(marked: re.Match[str]) -> str:
    target = marked["angled"] or marked["link"]
    path = (unquote(target) if target else marked[marked.lastgroup or 0]).strip()
    if _URL.match(path):
        return ""
    path = _POSITION.sub("", path.removeprefix("file://"))
    is_command = " -" in path.replace(" - ", "")
    is_file = re.search(rf"{EXTENSION}$", path) or _FOLDER.fullmatch(path[-300:])
    return path if target or (not is_command and (is_file or _BARE_NAME.fullmatch(path))) else ""


def _plain_mentions(text: str, start: int, end: int) -> Iterator[_Mention]:
    position = start
    for word in _WORD.finditer(text, start, end):
        if word.start() < position or word[0] == "/" or _URL.match(word[0]):
            continue
        if mention := _word_as_path(word) or _path_with_spaces(text, word, end):
            position = mention.end
            yield mention


def _word_as_path(word: re.Match[str]) -> _Mention | None:
    if len(word[0]) > _MAX_WORD:
        return None
    token = _LABEL.sub("", _JAPANESE_LEAD.sub("", word[0].removeprefix("file://"))).lstrip("(（'")
    if token.startswith("*") and not token.startswith("*."):
        token = token.lstrip("*")
    start = word.end() - len(token)
    if file := _UP_TO_EXTENSION.match(token):
        path = file[0]
    else:
        path = re.split("[(（]|(?<=/)[…=＝]", token)[0].rstrip(".)）")
        if not _FOLDER.fullmatch(path[-300:]) or _continues_after_space(word):
            return None
    if _ABBREVIATION.fullmatch(path):
        return None
    return _Mention(path.replace("\\_", "_"), start, start + len(path))


def _continues_after_space(word: re.Match[str]) -> bool:
    return not word[0].endswith("/") and bool(_spaced(word.string, word.start(), word.endpos))


def _path_with_spaces(text: str, word: re.Match[str], end: int) -> _Mention | None:
    """Finds a path like `out/final mix.wav` anywhere, or like `My Song.wav` where an entry begins."""
    before = text[max(0, word.start() - 3) : word.start()].rstrip()
    begins_entry = not before or before.endswith((":", "：", ",", "、"))
    if not ("/" in word[0] or begins_entry) or (not word[0][0].isalnum() and "/" not in word[0]):
        return None
    path = _spaced(text, word.start(), end)
    if not path or (
        "/" not in word[0] and (_SENTENCE_WORD.search(path) or "/" in path.split()[-1] or "、" in path)
    ):
        return None
    return _Mention(path, word.start(), word.start() + len(path))


def _spaced(text: str, start: int, end: int) -> str:
    spaced = _SPACED.match(text, start, end)
    if not spaced:
        return ""
    path = spaced[0]
    in_aside = path.count("(") + path.count("（") > path.count(")") + path.count("）")
    has_own_path = "/" in path.split()[-1] and (path.startswith("A/B") or " - " in path)
    return "" if in_aside or has_own_path or _ABBREVIATION.fullmatch(path.split()[-1]) else path
