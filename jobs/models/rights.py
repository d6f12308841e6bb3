"""A right is an entry in a repo's settings that would let a refused call through."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple


class Right(NamedTuple):
    setting: Literal["allow", "read_only_paths"]
    value: str


def rights_in(suggestion: Mapping[str, Any]) -> list[Right]:
    """Returns the rights that a stored `shape`, `shapes` and `folder` name."""
    shapes = [suggestion.get("shape", ""), *(suggestion.get("shapes") or ())]
    rights = [Right("allow", shape) for shape in shapes]
    rights.append(Right("read_only_paths", suggestion.get("folder", "")))
    return [right for right in rights if right.value]
