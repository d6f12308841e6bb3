"""Parses a config file and checks its tables and the names of their keys."""

import difflib
import hashlib
import json
import re
import tomllib
from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ccbridge.core.errors import invalid, too_large
from repos.config.values import folded, short_repr
from repos.settings import OPTION_KEYS, REPO_KEYS

MAX_BYTES = 1024 * 1024
_WIDE_MARK = re.compile("[\u3000\u3001\u300c\u300d\u2018\u2019\u201c\u201d\u00a0\uff01-\uff5e]")


@dataclass(frozen=True)
class ConfigDocument:
    defaults: dict[str, Any]
    repos: dict[str, dict[str, Any]]

    @property
    def digest(self) -> str:
        """Hashes the parsed content, so that comments, order and line ends do not count as changes."""
        return hashlib.sha256(json.dumps(asdict(self), sort_keys=True, default=str).encode()).hexdigest()


def read_document(file: Path) -> ConfigDocument:
    content = _parse(_read(file), file)
    _require_known(content, ("defaults", "repos"), "at the top of the file")
    defaults = _table(content.get("defaults", {}), "[defaults]")
    _require_known(defaults, OPTION_KEYS, "in [defaults]")
    repos = _table(content.get("repos", {}), "[repos.NAME]")
    for name, table in repos.items():
        if not isinstance(table, dict):
            raise invalid(
                f"The key {short_repr(name)} stands directly under [repos]; put it under [repos.NAME]."
            )
        _require_known(table, REPO_KEYS, f"in [repos.{name}]")
    return ConfigDocument(defaults, repos)


def _read(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise too_large(f"{file} is over the limit of 1 MB; check that it is the config file.")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise invalid(f"{file} cannot be read ({error.strerror}); check the path.") from None
    except UnicodeError:
        raise invalid(f"{file} is not UTF-8; save it as UTF-8.") from None


def _parse(text: str, file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise invalid(f"{file} is not valid TOML: {error}; {_suggest_fix(text, str(error))}.") from None


def _suggest_fix(text: str, error: str) -> str:
    place = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
    if "\0" in text:
        return "save it as UTF-8"
    if "\r" in line.rstrip("\r"):
        return "save it with LF or CRLF line ends"
    if line.lstrip().startswith("```"):
        return "remove the ``` lines around it"
    if mark := _WIDE_MARK.search(line):
        return (
            f"that line has the full-width, no-break or typographic mark {mark[0]!r}, so type the plain one"
        )
    if "\\" in line:
        return "write paths with /, and other text that has a backslash in 'single quotes'"
    if line.lstrip().startswith("[") and (not line.isascii() or " " in line.strip()):
        return 'put the name in quotes, as in [repos."アルバム"]'
    return 'write each setting as key = "text", a number, true, false or a [list]'


def _table(value: Any, heading: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise invalid(f"Write {heading} as a table, with one pair of brackets.")
    return value


def _require_known(table: dict[str, Any], known: Collection[str], where: str) -> None:
    for key, value in table.items():
        if key in known:
            continue
        if key in REPO_KEYS:
            fix = "put it under [repos.NAME]"
        elif near := difflib.get_close_matches(folded(key[:100]), known, n=1):
            fix = f"write {near[0]!r} if you mean that"
        elif isinstance(value, dict) and "path" in value:
            fix = 'head a repo [repos.NAME], and quote a name that has a dot, as in [repos."my.app"]'
        else:
            fix = "remove it, or choose a key from docs/settings.md"
        raise invalid(f"Unknown key {short_repr(key)} {where}; {fix}.")
