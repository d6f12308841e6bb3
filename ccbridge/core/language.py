"""Remembers the owner's language, for text that is stored or sent outside a browser request."""

from contextlib import AbstractContextManager
from typing import Any

from django.utils import translation

from ccbridge.core.paths import run_file


def owners_language() -> str:
    path = run_file("language")
    return (path.read_text() if path.exists() else "") or "en"


def remember_language(code: str) -> None:
    if code != owners_language():
        run_file("language").write_text(code)


def in_owners_language() -> AbstractContextManager[Any]:
    return translation.override(owners_language())
