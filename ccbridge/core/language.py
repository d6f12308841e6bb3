"""Words what is stored or sent outside a browser request, in the owner's language or in all of them."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

from django.conf import settings
from django.utils import translation
from django.utils.functional import lazy

from ccbridge.core.models import Machine
from ccbridge.core.paths import run_file
from ccbridge.core.phrases import Phrase, phrase, reworded


def owners_language() -> str:
    path = run_file("language")
    return (path.read_text() if path.exists() else "") or "en"


def remember_language(code: str) -> None:
    """Stores the language for every machine. The others keep it from their next heartbeat."""
    if code != owners_language():
        Machine.objects.update(language=code)
        keep_language(code)


def keep_language(code: str) -> None:
    """Stores the language in a file, since it is read far too often for a query."""
    if code != owners_language():
        run_file("language").write_text(code)


def in_owners_language() -> AbstractContextManager[Any]:
    return translation.override(owners_language())


def gettext(message: str) -> str:
    """Translates as Django does, but returns a phrase. Use it for whatever may reach a job's log."""
    return phrase(translation.gettext(message), message)


gettext_lazy = lazy(gettext, str)


def in_active_language(text: str) -> str:
    return reworded(text, translation.gettext)


def translations_of(text: str) -> dict[str, str]:
    """Returns a phrase in each language in which it reads differently, to be stored beside it."""
    found = {}
    for code, _name in settings.LANGUAGES if isinstance(text, Phrase) else ():
        with translation.override(code):
            found[code] = in_active_language(text)
    return {code: each for code, each in found.items() if each != text}


def translated(text: str, translations: Mapping[str, str] | None) -> str:
    """Returns a stored text in the active language, given what `translations_of` returned for it."""
    return (translations or {}).get(translation.get_language() or "", text)
