"""Makes text from people, models and tools safe to store and short enough to show."""

import re
from collections.abc import Sequence
from typing import Any

from django.utils.translation import override, pgettext_lazy

from ccbridge.core.errors import invalid, too_large
from ccbridge.core.language import gettext as _

MAX_TEXT_BYTES = 1024 * 1024
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_KINDS = {
    "answer": pgettext_lazy("kind of text", "answer"),
    "brief": pgettext_lazy("kind of text", "brief"),
    "command": pgettext_lazy("kind of text", "command"),
    "note": pgettext_lazy("kind of text", "note"),
    "reply": pgettext_lazy("kind of text", "reply"),
}


def storable(text: str) -> str:
    """Replaces NUL, which PostgreSQL refuses, and lone surrogates, which every database refuses."""
    return _UNSTORABLE.sub("\ufffd", text) if _UNSTORABLE.search(text) else text


def storable_json(value: Any) -> Any:
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, dict):
        return {storable(key): storable_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable_json(item) for item in value]
    return value


def checked_text(text: str, name: str, *, may_be_empty: bool = False) -> str:
    """Returns a brief, reply or note as it will be stored, or refuses one that is empty or too large."""
    kind = {"name": _KINDS.get(name, name)}
    if len(text) > MAX_TEXT_BYTES or len((text := storable(text)).encode()) > MAX_TEXT_BYTES:
        raise too_large(
            _("The %(name)s is over the limit of 1 MB; shorten it, or send it as an attachment.") % kind
        )
    if not may_be_empty and not text.strip():
        raise invalid(_("The %(name)s is empty; write something.") % kind)
    return text


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def tail(text: str, limit: int) -> str:
    return text if len(text) <= limit else "…" + text[1 - limit :]


def quoted_output(text: str) -> str:
    """Quotes a program's output for the model. Claude Code would attach the file that an `@path` names."""
    return "\n".join(f"> {line}" for line in re.sub(r"(?<![A-Za-z0-9])@", r"\\@", text).splitlines())


def listing(names: Sequence[str], limit: int = 20) -> str:
    first, rest = ", ".join(names[:limit]), len(names) - limit
    return _("%(names)s and %(count)s more") % {"names": first, "count": rest} if rest > 0 else first


def listing_for_model(names: Sequence[str], limit: int = 20) -> str:
    with override("en"):
        return listing(names, limit)
