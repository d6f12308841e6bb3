"""Parses a staged job's out/result.json."""

import json
import math
import re
from dataclasses import dataclass
from typing import Any, Literal

import pyjson5

from ccbridge.core.phrases import gettext_noop as _
from jobs.reports.text import fold, storable

ResultStatus = Literal["done", "partial", "blocked"]

_MAX_DEPTH = 64
_SYNONYMS: dict[ResultStatus, str] = {
    "done": "done ok success successful succeeded complete completed finished pass passed 完了 成功",
    "partial": "partial partially partiallydone partiallycomplete partiallycompleted partialsuccess "
    "incomplete unfinished 一部完了 部分完了 部分的 一部 未完了",
    "blocked": "blocked block fail failed failure error stuck aborted ブロック 失敗 中断 不可 エラー",
}
_STATUSES = {word: status for status, words in _SYNONYMS.items() for word in words.split()}
_STATUS_KEYS = ("status", "state", "outcome", "result", "ステータス", "状態")
_FAIL_TYPE_KEYS = ("failtype", "failuretype", "errortype")
_REASON_KEYS = ("reason", "failreason", "failurereason", "理由", "message", "error")


@dataclass(frozen=True)
class StagedResult:
    status: ResultStatus
    fail_type: str
    reason: str
    data: dict[str, Any]


def read_result(raw: bytes) -> StagedResult:
    """Parses the file's content, or raises ValueError with a sentence that names the cause."""
    data = _storable(_parse(_without_fence(_decode(raw))))
    if not isinstance(data, dict):
        raise ValueError(_('result.json must hold one JSON object, such as {"status": "done"}.'))
    fields = {_normalize_key(key): value for key, value in data.items()}
    return StagedResult(
        status=_status(fields),
        fail_type=_field(fields, _FAIL_TYPE_KEYS),
        reason=_field(fields, _REASON_KEYS),
        data=data,
    )


def _decode(raw: bytes) -> str:
    try:
        return raw.decode("utf-8-sig").strip()
    except UnicodeDecodeError as error:
        raise ValueError(_("result.json is not UTF-8 text. Save it as UTF-8.")) from error


def _without_fence(text: str) -> str:
    if text.startswith(("```", "~~~")):
        return re.sub(r"^[`~]+ ?[A-Za-z5]*", "", text).rstrip("`~").strip()
    return text


def _parse(text: str) -> Any:
    if not text:
        raise ValueError(_('result.json is empty. Write an object such as {"status": "done"}.'))
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        return _parse_json5(text, error)
    except (RecursionError, ValueError) as error:
        raise ValueError(_("result.json is nested too deeply or holds too long a number.")) from error


def _parse_json5(text: str, as_json: json.JSONDecodeError) -> Any:
    """Allows trailing commas and comments. On failure it shows JSON's error, which gives the line."""
    try:
        return pyjson5.decode(text, maxdepth=_MAX_DEPTH)
    except pyjson5.Json5DecoderException as error:
        raise ValueError(_("result.json is not valid JSON: %(error)s.") % {"error": as_json}) from error


def _storable(value: Any, depth: int = 0) -> Any:
    if depth > _MAX_DEPTH:
        raise ValueError(_("result.json is nested more than %(limit)s levels deep.") % {"limit": _MAX_DEPTH})
    match value:
        case dict():
            return {storable(key): _storable(item, depth + 1) for key, item in value.items()}
        case list():
            return [_storable(item, depth + 1) for item in value]
        case str():
            return storable(value)
        case float() if not math.isfinite(value):
            return None
    return value


def _normalize_key(word: str) -> str:
    return re.sub(r"[\W_]", "", fold(word))


def _status(fields: dict[str, Any]) -> ResultStatus:
    written = _field(fields, _STATUS_KEYS)
    if status := _STATUSES.get(_normalize_key(written)):
        return status
    if not written:
        raise ValueError(_('result.json has no status. Use "done", "partial" or "blocked".'))
    name = repr(written[:60])
    raise ValueError(
        _('result.json has the unknown status %(name)s. Use "done", "partial" or "blocked".') % {"name": name}
    )


def _field(fields: dict[str, Any], keys: tuple[str, ...]) -> str:
    return next((text for key in keys if (text := _as_text(fields.get(key)))), "")


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return "; ".join(filter(None, map(_as_text, value)))
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_as_text(item)}" for key, item in value.items())
    return "" if value is None or value is False else str(value).strip()
