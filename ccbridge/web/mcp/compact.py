"""Shortens tool results so that they cost a chat few tokens, and marks wherever they are cut."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json

PAGE = 7000
"""A summary or a page of a list holds this many characters."""
TEXT_PAGE = 16_000
"""A page of one long text holds this many characters."""


def dumps(value: Any) -> str:
    return to_json(value, inf_nan_mode="null").decode()


def size(value: Any) -> int:
    return len(dumps(value))


def dump(model: BaseModel, **options: Any) -> dict[str, Any]:
    """Dumps `model` without nulls, and with times cut to the second."""
    return _to_the_second(model.model_dump(exclude_none=True, **options))


def _to_the_second(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _to_the_second(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_to_the_second(item) for item in value]
    return value.replace(microsecond=0) if isinstance(value, datetime) else value


def without_empty(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not False and value not in ("", [], {})}


def start_of(text: str, room: int) -> str:
    """Returns the start of `text` that fits in `room` characters once JSON has escaped it."""
    text = text[: max(room, 0)]
    while text and (taken := size(text) - 2) > room:
        text = text[: len(text) * room // taken]
    return text


def fit(value: Any, room: int) -> Any:
    """Returns `value` itself if it fits in `room` characters, or else its beginning."""
    if size(value) <= room:
        return value
    if isinstance(value, str):
        return start_of(value, room - 3) + "…"
    if isinstance(value, list):
        return first_items(value, room)
    if isinstance(value, dict):
        return fit_fields(value, room)
    return value


def fit_fields(fields: Mapping[str, Any], room: int) -> dict[str, Any]:
    """Fits `fields` in `room` characters: short ones stay whole, and the long ones divide the rest."""
    room -= sum(size(name) + 2 for name in fields)
    fitted = {}
    for done, name in enumerate(sorted(fields, key=lambda name: size(fields[name]))):
        fitted[name] = fit(fields[name], max(room // (len(fields) - done), 20))
        room -= size(fitted[name])
    return {name: fitted[name] for name in fields}


def fit_and_mark(whole: Mapping[str, Any], shortened: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Fits `whole`, or a `shortened` copy, in a page. `more` gives the full size of what was cut."""
    shown = fit_fields(shortened or whole, PAGE)
    more = {name: _size_text(value) for name, value in whole.items() if shown[name] != value}
    return {**shown, "more": more} if more else shown


def _size_text(value: Any) -> str:
    if isinstance(value, list):
        return f"{len(value)} items"
    return f"{len(value) if isinstance(value, str) else size(value)} characters"


def first_items(items: Iterable[Any], room: int) -> list[Any]:
    """Returns the first items that fit in `room`, and at least one so that paging always advances."""
    taken: list[Any] = []
    for item in items:
        if (room := room - size(item) - 1) < 1:
            return taken or [fit(item, room + size(item) - 1)]
        taken.append(item)
    return taken


def page(items: Iterable[Any], count: int, offset: int, room: int = PAGE) -> dict[str, Any]:
    shown = first_items(items, room)
    return {"items": shown, "count": count, **_next(offset + len(shown), count)}


def text_page(text: str, offset: int) -> dict[str, Any]:
    shown = start_of(text[offset:], TEXT_PAGE)
    return {"text": shown, "length": len(text), **_next(offset + len(shown), len(text))}


def _next(offset: int, end: int) -> dict[str, int]:
    return {"next_offset": offset} if offset < end else {}
