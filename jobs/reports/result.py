"""Parses a staged job's out/result.json."""

import json
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from ccbridge.core.phrases import gettext_noop as _
from jobs.reports.text import fold, storable

ResultStatus = Literal["done", "partial", "blocked"]

_MAX_DEPTH = 64
_MAX_JSON5_CHARACTERS = 100_000  # The parser needs no compiler to install, and takes 2 s for so many.
_STRING = r'("[^"\\]*(?:\\.[^"\\]*)*"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\r\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*[\]}}])", re.DOTALL)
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
        return _parse_leniently(text)
    except json.JSONDecodeError as error:
        raise ValueError(_("result.json is not valid JSON: %(error)s.") % {"error": error}) from error
    except (RecursionError, ValueError) as error:
        raise ValueError(_("result.json is nested too deeply or holds too long a number.")) from error


def _parse_leniently(text: str) -> Any:
    """Allows comments and trailing commas, and in a short file all of JSON5. Its error is JSON's."""
    try:
        return json.loads(_blanked(_TRAILING_COMMA, _blanked(_COMMENT, text)), strict=False)
    except json.JSONDecodeError:
        if len(text) <= _MAX_JSON5_CHARACTERS:
            import json5

            with suppress(ValueError):  # By way of JSON, which joins the escaped halves of an emoji.
                return json.loads(json.dumps(json5.loads(text, strict=False)))
        raise


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Puts spaces for what matches outside strings, so that an error keeps its line and column."""
    return pattern.sub(lambda found: found[1] or re.sub(r".", " ", found[0]), text)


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
