"""Text from people, models and tools, made safe to store and short enough to show."""

import re
from collections.abc import Sequence
from typing import Any

from ccbridge.core.errors import invalid, too_large

MAX_TEXT_BYTES = 1024 * 1024
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """PostgreSQL refuses NUL, and no database takes a lone surrogate."""
    return _UNSTORABLE.sub("\ufffd", text)


def storable_json(value: Any) -> Any:
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, dict):
        return {storable(key): storable_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable_json(item) for item in value]
    return value


def checked_text(text: str, name: str, *, may_be_empty: bool = False) -> str:
    """A brief, reply or note as it will be stored."""
    if len(text) > MAX_TEXT_BYTES or len((text := storable(text)).encode()) > MAX_TEXT_BYTES:
        raise too_large(f"The {name} is over the limit of 1 MB; shorten it, or send it as an attachment.")
    if not may_be_empty and not text.strip():
        raise invalid(f"The {name} is empty; write something.")
    return text


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def tail(text: str, limit: int) -> str:
    return text if len(text) <= limit else "…" + text[1 - limit :]


def listing(names: Sequence[str], limit: int = 20) -> str:
    rest = len(names) - limit
    return ", ".join(names[:limit]) + (f" and {rest} more" if rest > 0 else "")
