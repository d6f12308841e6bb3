"""Defines form fields for values that are stored as JSON but typed as lines."""

import json
import re
import unicodedata
from contextlib import suppress
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from ccbridge.core.text import shorten

# A phone would capitalise a path, and turn `--` into a dash.
VERBATIM = {"autocapitalize": "none", "autocorrect": "off", "autocomplete": "off", "spellcheck": "false"}


def code_box() -> forms.Textarea:
    return forms.Textarea({"rows": 2, "class": "mono", **VERBATIM})


def _lines(text: str | None) -> list[str]:
    return [line.strip() for line in re.split(r"\r\n?|\n", (text or "").replace("\ufeff", ""))]


class LinesField(forms.Field):
    """Edits a list as one entry per line."""

    widget = code_box()

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[str]:
        return [line for line in _lines(value) if line]


class PairsField(forms.Field):
    """Edits a map as one NAME=value per line. A value may be quoted, as in a `.env` file."""

    widget = code_box()

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return "\n".join(f"{name}={_quoted(str(text))}" for name, text in value.items())

    def to_python(self, value: Any) -> dict[str, str]:
        pairs: dict[str, str] = {}
        for line in filter(None, _lines(value)):
            name, *rest = (part.strip() for part in re.split("[=＝]", line, maxsplit=1))
            if not name or not rest:
                raise forms.ValidationError(
                    _("Write “%(line)s” as NAME=value.") % {"line": shorten(line, 80)}
                )
            if name in pairs:
                raise forms.ValidationError(_("%(name)s is there twice; keep one.") % {"name": name[:80]})
            pairs[name] = _unquoted(rest[0])
        return pairs


def _quoted(text: str) -> str:
    survives = _lines(text) == [text] and _unquoted(text) == text
    return text if survives else json.dumps(text, ensure_ascii=False)


def _unquoted(text: str) -> str:
    if not re.fullmatch(r"""(["']).*\1""", text):
        return text
    with suppress(ValueError):
        return json.loads(text)
    return text[1:-1]


class NumberField(forms.FloatField):
    """Takes full-width digits, which a number input would drop, and shows 10.0 as 10."""

    widget = forms.TextInput({"inputmode": "decimal", "autocomplete": "off"})

    def prepare_value(self, value: Any) -> Any:
        return int(value) if isinstance(value, float) and value.is_integer() else value

    def to_python(self, value: Any) -> Any:
        return super().to_python(unicodedata.normalize("NFKC", "" if value is None else str(value)).strip())
