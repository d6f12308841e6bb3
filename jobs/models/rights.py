"""A right is an entry in a repo's settings that would let a refused call through."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

_ASKS_FOR_PERMISSION = re.compile(r"\b(allow|permi[st]|approv|grant|let me|may I)|許可|承認", re.IGNORECASE)


class Right(NamedTuple):
    setting: Literal["allow", "read_only_paths"]
    value: str


def rights_in(suggestion: Mapping[str, Any]) -> list[Right]:
    """Returns the rights that a stored `shape`, `shapes` and `folder` name."""
    shapes = [suggestion.get("shape", ""), *(suggestion.get("shapes") or ())]
    rights = [Right("allow", shape) for shape in shapes]
    rights.append(Right("read_only_paths", suggestion.get("folder", "")))
    return [right for right in rights if right.value]


def asks_permission(text: str) -> bool:
    return bool(_ASKS_FOR_PERMISSION.search(text))


def asks_for(text: str, rights: Iterable[Right]) -> bool:
    """Returns whether a question's text asks to be given one of these rights."""
    return asks_permission(text) and any(_names(text, right) for right in rights)


def _names(text: str, right: Right) -> bool:
    name = Path(right.value.split()[0]).name if right.setting == "allow" else right.value
    return bool(re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w-])", text, re.ASCII | re.IGNORECASE))
