"""Reads what a report says about each file that it lists."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote

from jobs.reports.headings import Topic
from jobs.reports.lines import LineKind, ReportLine
from jobs.reports.message import read_messages
from jobs.reports.paths import paths_by_line
from jobs.reports.sections import ReportSection

MAX_NOTE = 1000
_LINK = re.compile(r"!?\[([^\[\]]*)\]\(<?((?:[^()<>]|\([^()]*\))*)>?\)")
_GAP = "\0"  # It stands where a path was. No report holds one.
_MARKED_GAP = re.compile(r"[`*\"「『“]{0,4}(?:\./|file://)?\0[`*\"」』”]{0,4}")
_JOINED_GAPS = re.compile(r"\0(?: ?(?:[,、/&+・]|and|or|vs\.?|と)? ?\0)+")
_SEPARATORS = " \u3000:：–—―→…=＝|,、"
_IN_BRACKETS = re.compile(r"[(（]([^()（）]*)[)）][.。]?")


@dataclass
class Entry:
    """Holds a line that lists files, with the remarks that are indented under it."""

    paths: list[str]
    lines: list[ReportLine] = field(default_factory=list)

    @property
    def note(self) -> str:
        first, *remarks = self.lines
        cells = first.cells if first.kind is LineKind.ROW else [first.text]
        beside = " · ".join(part for cell in cells for part in _around_paths(cell, self.paths))
        return "\n".join(filter(None, [beside, *(line.text for line in remarks)]))


def read_notes(report: str, paths: Collection[str]) -> dict[str, str]:
    """Returns the notes by path, each cut to `MAX_NOTE` characters. `paths` are the files that were kept."""
    notes: dict[str, str] = {}
    for message in read_messages([report]):
        for section in message.sections_about(Topic.ARTIFACTS):
            for entry in read_entries(section, paths):
                if note := entry.note:
                    cut = note if len(note) <= MAX_NOTE else f"{note[: MAX_NOTE - 1]}…"
                    for path in entry.paths:
                        notes.setdefault(path, cut)
    return notes


def read_entries(section: ReportSection, known: Collection[str]) -> list[Entry]:
    """Returns the section's entries. The `known` paths settle where a name ends and its note begins."""
    entries: list[Entry] = []
    last: Entry | None = None
    for line, paths in paths_by_line(section.lines, known.__contains__):
        if paths:
            entries.append(last := Entry(paths, [line]))
        elif last and line.indent > last.lines[0].indent:
            last.lines.append(line)
        else:
            last = None
    return entries


def _around_paths(text: str, paths: list[str]) -> Iterator[str]:
    """Yields what stands before, between and after the paths, without the marks that set it off."""
    text = _LINK.sub(lambda link: _without_target(link, paths), text[: 4 * MAX_NOTE])
    for path in paths[:20]:
        text = text.replace(path, _GAP, 1)
    for part in _JOINED_GAPS.sub(_GAP, _MARKED_GAP.sub(_GAP, text)).split(_GAP):
        part = part.strip(_SEPARATORS).removeprefix("- ").removesuffix(" -").strip()
        if any(map(str.isalnum, part)):
            yield aside[1] if (aside := _IN_BRACKETS.fullmatch(part)) else part


def _without_target(link: re.Match[str], paths: list[str]) -> str:
    label, target = link[1], unquote(link[2]).removeprefix("file://")
    if target not in paths:
        return link[0]
    return target if target.endswith(label.strip("`*")) else f"{label}: {target}"
