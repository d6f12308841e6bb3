"""Matches paths against the gitignore-style patterns in Claude Code's settings and rules."""

import re
import sys
import unicodedata
from functools import lru_cache

_TOKEN = re.compile(r"\*\*/|\*\*|\[[^\]/]+\]|\{[^{}]*,[^{}]*\}|\\.|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_FLAGS = re.DOTALL | (re.IGNORECASE if sys.platform == "darwin" else 0)


def matches(pattern: str, path: str) -> bool:
    """Tells whether the relative `path`, or a folder above it, matches.

    A pattern with no slash before its end matches at any depth.
    """
    return bool(_compiled(pattern).fullmatch(unicodedata.normalize("NFC", path)))


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> re.Pattern[str]:
    pattern = unicodedata.normalize("NFC", pattern).rstrip("/")
    start = "" if "/" in pattern else "(?:.*/)?"
    return re.compile(f"{start}{_regex(pattern.lstrip('/').removesuffix('/**'))}(?:/.*)?", _FLAGS)


def _regex(pattern: str) -> str:
    return "".join(map(_translate, _TOKEN.findall(re.sub(r"\*{3,}", "**", pattern))))


def _translate(token: str) -> str:
    if len(token) > 2 and token[0] == "{":
        return f"(?:{'|'.join(map(_regex, token[1:-1].split(',')))})"
    if len(token) > 2 and token[0] == "[":
        return _character_class(token[1:-1])
    return _WILDCARDS.get(token) or re.escape(token[-1])


def _character_class(members: str) -> str:
    negation = "^/" if len(members) > 1 and members[0] in "!^" else ""
    parts = re.findall(r"(.)(?:-(.))?", members[bool(negation) :], re.DOTALL)
    ranges = (f"{re.escape(first)}-{re.escape(max(first, last))}" for first, last in parts)
    return f"[{negation}{''.join(ranges)}]"
