"""Matches paths, commands and tools against the `permissions` rules in a repo's Claude Code settings."""

import fnmatch
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from repos.policy import globs

READ = ("Read",)
EDIT = ("Edit", "Write", "MultiEdit", "NotebookEdit")
_RULE = re.compile(r"\s*([^()\s]+)\s*(?:\((.*)\))?\s*", re.DOTALL)
_SUBJECTS = {"Agent": "subagent_type", "Skill": "skill"}


@dataclass(frozen=True)
class Rule:
    text: str
    tool: str
    pattern: str
    """It is empty if the rule is about every use of the tool."""


@dataclass(frozen=True)
class RuleList:
    """Holds a `deny` or an `allow` list. Each lookup returns the first rule that matches, or ""."""

    texts: tuple[str, ...] = ()
    roots: tuple[str, ...] = ()
    """A relative pattern applies below each of these real paths."""
    home: str = ""

    def __bool__(self) -> bool:
        return bool(self.texts)

    @cached_property
    def _rules(self) -> list[Rule]:
        found = filter(None, map(_RULE.fullmatch, self.texts))
        return [Rule(m[0].strip(), "Agent" if m[1] == "Task" else m[1], (m[2] or "").strip()) for m in found]

    @cached_property
    def _path_rules(self) -> list[tuple[Rule, str, str]]:
        about_files = (rule for rule in self._rules if rule.tool in READ + EDIT)
        return [(rule, *place) for rule in about_files for place in self._places(rule.pattern or "//**")]

    def _places(self, pattern: str) -> Iterator[tuple[str, str]]:
        """Yields each folder that the pattern applies below, with the pattern as seen from there."""
        if not pattern.startswith(("//", "~/")):
            yield from ((root.rstrip("/") + "/", pattern.removeprefix("./")) for root in self.roots)
            return
        path = pattern[1:] if pattern[0] == "/" else self.home + pattern[1:]
        fixed = os.path.dirname(re.split(r"[*?\[{]", path.rstrip("/"), maxsplit=1)[0])
        rest = "/" + path[len(fixed) :].lstrip("/")
        yield from ((folder.rstrip("/") + "/", rest) for folder in {fixed, os.path.realpath(fixed)})

    def covers(self, tools: Sequence[str]) -> bool:
        return any(rule.tool in tools for rule in self._rules)

    def path_rule(self, tools: Sequence[str], path: str) -> str:
        for rule, folder, pattern in self._path_rules:
            if rule.tool in tools and path.startswith(folder) and globs.matches(pattern, path[len(folder) :]):
                return rule.text
        return ""

    def absolute_read_rules(self) -> list[str]:
        """Returns the Read rules in a form that means the same in any settings file."""
        return sorted(
            f"Read(/{folder}{'' if '/' in pattern.rstrip('/') else '**/'}{pattern.lstrip('/')})"
            for rule, folder, pattern in self._path_rules
            if rule.tool in READ
        )

    def command_rule(self, argv: Sequence[str]) -> str:
        line = " ".join(argv)
        return next(
            (r.text for r in self._rules if r.tool == "Bash" and _command_matches(r.pattern, line)), ""
        )

    def tool_rule(self, name: str, tool_input: Mapping[str, Any]) -> str:
        name = "Agent" if name == "Task" else name
        named = (
            rule for rule in self._rules if _wildcard(rule.tool, name) or name.startswith(f"{rule.tool}__")
        )
        return next((rule.text for rule in named if _input_matches(rule.pattern, name, tool_input)), "")


NO_RULES = RuleList()


def _wildcard(pattern: str, text: str) -> bool:
    return fnmatch.fnmatchcase(text, re.sub(r"[?\[]", r"[\g<0>]", pattern))


def _command_matches(pattern: str, line: str) -> bool:
    pattern = " ".join(re.sub(r"""["']""", "", re.sub(r":\*$", " *", pattern)).split()) or "*"
    return _wildcard(pattern, line) or _wildcard(pattern.removesuffix(" *"), line)


def _input_matches(pattern: str, name: str, tool_input: Mapping[str, Any]) -> bool:
    if pattern in ("", "*"):
        return True
    if name == "WebFetch":
        return _wildcard(pattern.removeprefix("domain:").lower(), _host(str(tool_input.get("url"))))
    subject = str(tool_input.get(_SUBJECTS.get(name, ""), ""))
    # A plugin's name comes before that of its skill or subagent.
    return any(_command_matches(pattern, each) for each in (subject, subject.partition(":")[2]) if each)


def _host(url: str) -> str:
    try:
        return (urlsplit(url).hostname or "").rstrip(".")
    except ValueError:
        return ""
