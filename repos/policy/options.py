"""Parses command-line options as getopt does, without needing to know them all."""

from collections import deque
from collections.abc import Iterable

from repos.policy.verdicts import UNKNOWN


def _matches_option(given: str, names: Iterable[str]) -> bool:
    """Returns whether `given` is one of `names` or abbreviates one, as git takes `--har` for `--hard`."""
    is_long = given.startswith("--") and len(given) > 2
    return any(name == given or (is_long and name.startswith(given)) for name in names)


class Options:
    """Splits arguments into options and operands. Option names are given space-separated.

    `valued` options take a value; `attached` ones take only what is joined to them (`-i.bak`).
    With `leading`, the first operand ends the options, as for a wrapper.
    """

    def __init__(
        self, args: Iterable[str], valued: str = "", *, attached: str = "", leading: bool = False
    ) -> None:
        self.given: list[tuple[str, str | None]] = []
        self.operands: list[str] = []
        self.after_dashes: list[str] | None = None
        self.hides_option = False
        self._valued, self._attached = valued.split(), attached.split()
        rest = deque(args)
        while rest:
            word = rest.popleft()
            if word == "--":
                self.after_dashes = list(rest)
                break
            if word.startswith("-") and word != "-":
                (self._long if word.startswith("--") else self._short)(word, rest)
                continue
            self.operands.append(word)
            self.hides_option |= word.startswith(UNKNOWN)
            if leading:
                break
        self.operands += rest
        self.hides_option |= any(UNKNOWN in name for name, _ in self.given)

    def has(self, names: str) -> bool:
        return any(_matches_option(given, names.split()) for given, _ in self.given)

    def only(self, names: str) -> bool:
        return {given for given, _ in self.given} <= set(names.split())

    def values(self, names: str) -> list[str]:
        wanted = names.split()
        # `--exclude` is an option of its own, and no abbreviation of `--exclude-from`.
        others = set(self._valued).difference(wanted)
        named = (
            value for given, value in self.given if given not in others and _matches_option(given, wanted)
        )
        return [value for value in named if value is not None]

    def _long(self, word: str, rest: deque[str]) -> None:
        name, equals, value = word.partition("=")
        if equals:
            self.given.append((name, value))
        else:
            takes_next = rest and _matches_option(name, self._valued)
            self.given.append((name, rest.popleft() if takes_next else None))

    def _short(self, word: str, rest: deque[str]) -> None:
        for index in range(1, len(word)):
            name = "-" + word[index]
            if name in self._valued or name in self._attached:
                value = word[index + 1 :]
                takes_next = not value and rest and name in self._valued
                self.given.append((name, rest.popleft() if takes_next else value))
                return
            self.given.append((name, None))
