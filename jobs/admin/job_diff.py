"""Turns one file's patch into numbered, highlighted lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice

from django.utils.safestring import mark_safe
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename

PAGE_LINES = 300
LINE_CHARACTERS = 2000
# Some lexers take quadratic time on one long line.
_HIGHLIGHTED_CHARACTERS = 300
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
_KINDS = {"+": "added", "-": "removed", " ": "same"}


@dataclass
class DiffLine:
    kind: str
    """The kind is added, removed, same, or note (a hunk's heading or one of git's remarks)."""
    text: str
    number: int | None = None
    """The number counts in the new file, or in the old one for a removed line."""
    left_out: int = 0


@dataclass(frozen=True)
class DiffPage:
    lines: list[DiffLine]
    next_start: int | None


def diff_page(path: str, patch: str, start: int) -> DiffPage:
    lines = list(islice(_read(patch), start, start + PAGE_LINES + 1))
    shown = lines[:PAGE_LINES]
    if lexer := find_lexer_class_for_filename(path):
        for _is_note, hunk in groupby(shown, lambda line: line.kind == "note"):
            _highlight(list(hunk), lexer(stripnl=False))
    return DiffPage(shown, start + PAGE_LINES if len(lines) > PAGE_LINES else None)


def _read(patch: str) -> Iterator[DiffLine]:
    """Parses a patch by hand, since it may be cut off or hold one file twice, which libraries reject."""
    old = new = 0
    in_hunk = False
    for row in patch.split("\n"):
        if heading := _HUNK.match(row):
            old, new, in_hunk = int(heading[1]), int(heading[2]), True
            yield DiffLine("note", row[:_HIGHLIGHTED_CHARACTERS])
        elif in_hunk and (kind := _KINDS.get(row[:1])):
            text = row[1:].removesuffix("\r").replace("\r", "␍")
            left_out = max(len(text) - LINE_CHARACTERS, 0)
            yield DiffLine(kind, text[:LINE_CHARACTERS], old if kind == "removed" else new, left_out)
            old, new = old + (kind != "added"), new + (kind != "removed")
        elif row.startswith(("\\", "old mode", "new mode")):
            yield DiffLine("note", row.removeprefix("\\ "))
        elif row:
            in_hunk = False


def _highlight(hunk: list[DiffLine], lexer: Lexer) -> None:
    """Highlights each side of a hunk as one text, so that a string or a comment may span lines."""
    code = [line for line in hunk if line.kind != "note" and len(line.text) <= _HIGHLIGHTED_CHARACTERS]
    sides = [[line for line in code if line.kind != other] for other in ("added", "removed")]
    sources = ["".join(f"{line.text}\n" for line in side) for side in sides]
    for side, source in zip(sides, sources, strict=True):
        rows = highlight(source, lexer, HtmlFormatter(nowrap=True)).split("\n")[:-1]
        if len(rows) == len(side):
            for line, html in zip(side, rows, strict=True):
                line.text = mark_safe(html)
