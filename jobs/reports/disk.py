"""Settles where a listed name begins and ends by asking which files exist."""

import re
from collections.abc import Callable
from itertools import islice

from jobs.reports.text import EXTENSION

IsFile = Callable[[str], bool]

_REACH = 255  # The longest name that a file system allows.
_MAX_EDGES = 12
_MAX_PATHS = 20
_START = re.compile(r"(?:^|(?<=[\s`*\"'「『“|:：,、・=＝…→】\]はを(（【\[]))\S")
_END = re.compile(rf"{EXTENSION}|\S(?=\s*$|[`*\"」』”|:：（、,。]|\s+[-–—→(|]|\u3000)")
_NOTE = re.compile(r"[`*]* ?(?:[(（—]|[-–] )")
_COMMA = re.compile(r"[,、] ?")
_MARKS = re.compile(r"[\s>*+・•`\"「-]*(?:\d{1,3}[.)]\s)?[\s*`\"「]*")


def match_on_disk(line: str, guesses: list[str], is_file: IsFile | None) -> list[str]:
    """Replaces each guess with the longest name around it that is a file, or else leaves it."""
    if is_file is None or len(guesses) > _MAX_PATHS:
        return guesses
    leading = _name_at(line, _MARKS.match(line), is_file)
    if leading and (not guesses or _NOTE.match(line, leading[1], max(line.find(guesses[0]), 0))):
        return [line[slice(*leading)]]
    paths, position = [], 0
    for guess in guesses:
        start = line.find(guess, position)
        if start >= 0:
            spans = _spans_around(line, start, start + len(guess), position)
            on_disk = (span for span in spans if is_file(line[slice(*span)]))
            start, position = next(on_disk, (start, start + len(guess)))
            paths.append(line[start:position])
        elif not paths or guess not in paths[-1]:
            paths.append(guess)
    while (
        position
        and len(paths) < _MAX_PATHS
        and (span := _name_at(line, _COMMA.match(line, position), is_file))
    ):
        paths.append(line[slice(*span)])
        position = span[1]
    return paths


def _name_at(line: str, lead: re.Match[str] | None, is_file: IsFile) -> tuple[int, int] | None:
    """Returns the span of the longest file name that begins where `lead` ends."""
    if lead is None:
        return None
    spans = ((lead.end(), end) for end in reversed(_ends(line, lead.end(), lead.end())))
    return next((span for span in spans if is_file(line[slice(*span)])), None)


def _spans_around(line: str, start: int, end: int, earliest: int) -> list[tuple[int, int]]:
    """Returns the spans that may be the name, longest first. None cuts a folder off the guess."""
    if line[:start].endswith("`") and line[end:].startswith("`"):
        return []
    folder = line.find("/", start, end)
    found = _START.finditer(line, max(earliest, start - _REACH), end if folder < 0 else folder + 1)
    starts = sorted((each.start() for each in found), key=lambda at: abs(at - start))[:_MAX_EDGES]
    ends = {end, *_ends(line, start, end)}
    spans = [(first, last) for first in {start, *starts} for last in ends if first < last]
    return sorted(spans, key=lambda span: (span[0] - span[1], span))


def _ends(line: str, start: int, end: int) -> list[int]:
    return [found.end() for found in islice(_END.finditer(line, start, end + _REACH), _MAX_EDGES)]
