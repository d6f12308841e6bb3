"""Empties the answers and refusals that go to a caller without the `read` scope.

REST and MCP pass everything that they send through here, so a new route, tool or field is withheld until it
is named below.
"""

from types import UnionType
from typing import Any, Union, get_args, get_origin

from ccbridge.core.actors import Actor
from ccbridge.core.errors import Refusal

# These tell the caller what became of its write, and hold no words of the owner or the model.
_STATE_FIELDS = frozenset(
    {
        "id",
        "job",
        "repo",
        "url",
        "kind",
        "mode",
        "status",
        "waiting_on",
        "fail_type",
        "merge_blockers",
        "merge_pending",
        "last_seq",
    }
)
# The sentences of these refusals are fixed, or repeat only what the caller sent.
_PLAIN_REFUSALS = frozenset(
    {
        *("unauthorized", "forbidden", "invalid", "too_large", "request_id_reused", "still_working"),
        *(
            "not_open",
            "not_waiting",
            "not_at_rest",
            "stopping",
            "merging",
            "merged",
            "at_rest",
            "machine_away",
        ),
    }
)


def answer_for(by: Actor | None, answer: Any, schema: Any = None, *, keep: tuple[str, ...] = ()) -> Any:
    """Returns `answer` with the same fields, whose content is empty unless `by` may read.

    `schema` says which fields may be null, and names in `shown_without_read` further ones to keep.
    """
    if by is None or "read" in by.scopes:
        return answer
    if not isinstance(answer, dict):
        return _empty(answer)
    kept = {*_STATE_FIELDS, *keep, *getattr(schema, "shown_without_read", ())}
    shown = {}
    for name, value in answer.items():
        types = _types_of(schema, name)
        if name not in kept and not name.endswith("_at"):
            shown[name] = _empty(value, may_be_null=type(None) in types or Any in types)
        else:
            shown[name] = answer_for(by, value, next(iter(types), None)) if isinstance(value, dict) else value
    return shown


def refusal_for(by: Actor | None, refusal: Refusal) -> Refusal:
    """Returns the refusal as `by` may see it: its sentence and files can name what is in a job or a repo."""
    if by is None or "read" in by.scopes:
        return refusal
    withheld = f"Refused as `{refusal.code}`; repeat it with the read scope to see why."
    detail = refusal.detail if refusal.code in _PLAIN_REFUSALS else withheld
    return Refusal(refusal.code, detail, status=refusal.status)


def _types_of(schema: Any, name: str) -> tuple[Any, ...]:
    """Returns the types that a field may have: each member of a union, or its one type."""
    if (field := getattr(schema, "model_fields", {}).get(name)) is None:
        return ()
    is_union = get_origin(field.annotation) in (Union, UnionType)
    return get_args(field.annotation) if is_union else (field.annotation,)


def _empty(value: Any, may_be_null: bool = False) -> Any:
    if isinstance(value, bool):
        return value
    return type(value)() if isinstance(value, str | list | dict | int | float) and not may_be_null else None
