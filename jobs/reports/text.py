"""Provides the small text helpers that the report parsers share."""

import re
import unicodedata

EXTENSION = r"\.(?:[A-Za-z][A-Za-z0-9]{0,11}|3gp|3mf|7z)(?![A-Za-z0-9_/-]|\.[A-Za-z0-9])"

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_CODE_OR_BOLD = re.compile(r"(`[^`]*`)|\*\*")
_LOOKALIKES = str.maketrans({"’": "'", "\u200b": None, "\ufe0f": None})


def storable(text: str) -> str:
    """Replaces NUL and lone surrogates, which a database refuses."""
    return _UNSTORABLE.sub("\ufffd", text)


def fold(text: str) -> str:
    """Normalises text for matching: half-width, lower case and with single spaces."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_LOOKALIKES)
    return " ".join(text.lower().split())


def unbold(text: str) -> str:
    return _CODE_OR_BOLD.sub(r"\1", text).strip() if "**" in text else text.strip()


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{pattern})" for pattern in patterns))
