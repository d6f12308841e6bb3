"""A phrase is a string that remembers how it was made, so that it can be said again in another language.

There is no Django here, since the command policy and the report reader make phrases too.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

Translate = Callable[[str], str]


class Phrase(str):
    """Behaves as its text. `%`, `+` and `joined` give another phrase; all else gives a plain string."""

    message: str = ""
    """This is the catalogue's English, with its placeholders."""
    facts: Any = None
    parts: tuple[str, ...] = ()
    """A phrase has either a message or parts."""

    def __str__(self) -> str:
        return self

    def __mod__(self, facts: Any) -> str:
        text = super().__mod__(facts)
        return phrase(text, self.message, facts) if self.message and self.facts is None else text

    def __add__(self, other: str) -> str:
        return joined("", [self, other]) if isinstance(other, str) else NotImplemented

    def __radd__(self, other: str) -> str:
        return joined("", [other, self]) if isinstance(other, str) else NotImplemented


def phrase(text: str, message: str, facts: Any = None) -> Phrase:
    made = Phrase(text)
    made.message, made.facts = message, facts
    return made


def gettext_noop(message: str) -> str:
    """Returns a phrase whose text is English whatever the language, as the model is told it."""
    return phrase(message, message)


def joined(separator: str, texts: Iterable[str]) -> str:
    parts = tuple(part for text in texts for part in (separator, text))[1:]
    made = Phrase("".join(parts))
    made.parts = parts
    return made


def reworded(text: Any, translate: Translate) -> Any:
    """Says a phrase again through `translate`, with the phrases in it. Anything else stays as it is."""
    if not isinstance(text, Phrase):
        return text
    if not text.message:
        return "".join(reworded(part, translate) for part in text.parts)
    message, facts = translate(text.message), text.facts
    if isinstance(facts, Mapping):
        return message % {name: reworded(fact, translate) for name, fact in facts.items()}
    return message if facts is None else message % reworded(facts, translate)
