"""Turns shell words into what a program receives: unquoted, with braces, `~` and globs expanded."""

import fnmatch
import os
import re
from collections.abc import Iterator
from itertools import islice

from tree_sitter import Node

from ccbridge.core.phrases import gettext_noop as _
from repos.policy.syntax import BashParser, ParseError
from repos.policy.verdicts import UNKNOWN

MAX_BRACE_WORDS = 1000
MAX_GLOB_ENTRIES = 20_000
MAX_CLOSING_TRIES = 20
UNKNOWN_BYTE = UNKNOWN.encode()
SPLIT = UNKNOWN_BYTE * 2  # Follows an unquoted expansion, which may turn into several words.
SPLITTING = frozenset({"variable", "parameter", "substitution", "backticks"})
# Holds the place of an expansion until its value is chosen: whether it is quoted, and its index in `slots`.
SLOT = re.compile(rb"\xf5([01])(\d+)\xf6")

# Quoted pattern characters travel as bytes that UTF-8 never uses, so they expand to nothing else.
SPECIAL, MASKED = b"*?[]{},~", bytes(range(0xF8, 0x100))
MASK, UNMASK = bytes.maketrans(SPECIAL, MASKED), bytes.maketrans(MASKED, SPECIAL)

EXPANSION = rb"""
    (?P<arithmetic>\$\(\((?:[^()`'"$]|\$(?!\()|\([^()`'"$]*\))*\)\))
  | (?P<substitution>\$\()
  | `(?P<backticks>(?:[^`\\]|\\.)*)`
  | (?P<number>\$[?$\#!])
  | (?P<variable>\$(?:[A-Za-z_]\w*|[\d@*-]|\{[^{}`'"\\(@]*\}|\{\w+\[@\]\}))
  | (?P<parameter>\$\{)
"""
BARE = re.compile(
    rb"""(?P<plain>[^\s\\'"$`;&|<>()]+) | (?P<space>[ \t]+) | \\(?P<escape>.)
    | '(?P<single>[^']*)' | \$'(?P<ansi>(?:[^'\\]|\\.)*)' | (?P<quote>\$?")
    | (?P<process>[<>]\() |"""
    + EXPANSION
    + rb"| (?P<dollar>\$(?!\[)) | (?P<stray>.)",
    re.S | re.X,
)
IN_QUOTES = re.compile(
    rb"""(?P<text>[^\\"$`]+) | \\(?P<escape>[\\"$`\n]) | (?P<quote>") |"""
    + EXPANSION
    + rb"| (?P<dollar>\\|\$(?!\[)) | (?P<stray>.)",
    re.S | re.X,
)
ANSI_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{1,2}|[0-7]{1,3}|.)", re.S)
ANSI_LETTERS = dict(zip(b"abefnrtv\\'\"?", b"\a\b\x1b\f\n\r\t\v\\'\"?", strict=True))
BRACES = re.compile(rb"\{(?:(?=[^{},]*,)([^{}]*)|(-?\d{1,9}|[A-Za-z])\.\.(-?\d{1,9}|[A-Za-z]))\}")
GLOB = re.compile(rb"[*?]|\[[^\[\]]*\]")
NESTING = re.compile(rb"\$\(|`|[<>]\(|@P")


class Scanner:
    """Reads words out of a script's text, and keeps the scripts nested in them.

    The grammar splits and joins words wrongly around `$` and backslashes, so it is trusted only
    for where a `$(…)` or `${…}` ends.
    """

    def __init__(self, parser: BashParser, source: bytes, root: Node | None = None) -> None:
        self.parser, self.source, self.root = parser, source, root
        self.nested: list[bytes] = []
        self.problems: list[str] = []
        self.slots: list[bytes] = []

    def words(self, start: int, end: int) -> list[bytes]:
        words: list[list[bytes]] = [[]]
        quoted = False
        while start < end and (token := (IN_QUOTES if quoted else BARE).match(self.source, start, end)):
            kind = token.lastgroup or ""
            if kind == "space":
                words.append([])
            elif kind == "quote":
                quoted = not quoted
                words[-1].append(b"")
            elif token[0] != b"\\\n":
                fragment, start = self._fragment(token, kind)
                if kind in SPLITTING:
                    fragment = b"\xf5%d%d\xf6" % (quoted, len(self.slots))
                    is_script = kind in ("substitution", "backticks")
                    self.slots.append(
                        b"(" + self.nested[-1] if is_script else self.source[token.start() : start]
                    )
                words[-1].append(fragment)
            start = max(start, token.end())
        if quoted:
            self.problems.append(_("A quote is not closed"))
        return [b"".join(fragments) for fragments in words if fragments]

    def text(self, start: int, end: int) -> bytes:
        """Reads text in which only expansions count: a here-document, arithmetic or `${x:-…}`."""
        fragments = []
        while start < end and (token := IN_QUOTES.match(self.source, start, end)):
            if token.lastgroup == "backticks":
                self.problems.append(_("Backticks inside a here-document or an expansion run commands"))
            fragment, start = self._fragment(token, token.lastgroup or "")
            fragments.append(fragment)
        return b"".join(fragments).translate(UNMASK)

    def _fragment(self, token: re.Match[bytes], kind: str) -> tuple[bytes, int]:
        value, end = token[kind], token.end()
        match kind:
            case "plain":
                return value, end
            case "text" | "single" | "escape" | "dollar" | "quote":
                return value.translate(MASK), end
            case "ansi":
                return ANSI_ESCAPE.sub(_ansi_character, value).translate(MASK), end
            case "arithmetic" | "number":
                return b"1", end
            case "backticks":
                self.nested.append(re.sub(rb"\\([\\`$])", rb"\1", value))
            case "substitution" | "process":
                end = self._closing(token.start(), b")")
                self.nested.append(self.source[token.end() : end - 1])
                return (UNKNOWN_BYTE if kind == "substitution" else b"/dev/fd/63"), end
            case "parameter":
                end = self._closing(token.start(), b"}")
                if NESTING.search(self.source, token.end(), end):
                    self.problems.append(_("A `${…}` holds a command"))
                    self.text(token.end(), end - 1)
            case "stray":
                self.problems.append(_("The line is not plain Bash"))
        return UNKNOWN_BYTE, end

    def _closing(self, start: int, bracket: bytes) -> int:
        self.parser.check_time()
        opener = self.root and self.root.descendant_for_byte_range(start + 1, start + 2)
        whole = opener.parent if opener and opener.type in ("$(", "<(", ">(", "${") else None
        if whole and self.source.endswith(bracket, start + 2, whole.end_byte):
            return whole.end_byte
        end = start + 2
        for _try in range(MAX_CLOSING_TRIES):
            end = self.source.find(bracket, end) + 1
            if not end:
                break
            if not self.parser.tree(b": " + self.source[start:end]).has_error:
                return end
        raise ParseError(_("A bracket is not closed"))


def _ansi_character(escape: re.Match[bytes]) -> bytes:
    code = escape[1]
    if code[0] in b"01234567" or len(code) > 1:
        number = int(code[1:], 16) if code[0] == ord("x") else int(code, 8)
        return bytes([number]) if number < 0x80 else UNKNOWN_BYTE
    return bytes([ANSI_LETTERS.get(code[0], 0)])


def literal(word: bytes) -> str:
    return SLOT.sub(UNKNOWN_BYTE, word).translate(UNMASK).decode(errors="surrogateescape")


def expand(word: bytes, cwd: str, home: str) -> Iterator[str]:
    variants = list(islice(_braces(word), MAX_BRACE_WORDS + 1)) if b"{" in word else [word]
    if len(variants) > MAX_BRACE_WORDS:
        variants = [variants[0], UNKNOWN_BYTE]
    for variant in variants:
        if variant or not word:
            yield from _glob(_tilde(variant, home), cwd)
    if UNKNOWN_BYTE + SPLIT in word:
        yield UNKNOWN


def _braces(word: bytes) -> Iterator[bytes]:
    if word.count(b"{") > 16 and BRACES.search(word):
        yield UNKNOWN_BYTE
    elif (group := BRACES.search(word)) is None:
        yield UNKNOWN_BYTE if re.search(rb"\{\w+\.\.\w+\.\.", word) else word
    else:
        for choice in group[1].split(b",") if group[1] else _sequence(group[2], group[3]):
            yield from _braces(word[: group.start()] + choice + word[group.end() :])


def _sequence(first: bytes, last: bytes) -> Iterator[bytes]:
    letters = first.isalpha() or last.isalpha()
    low, high = (first[0], last[0]) if letters else (int(first), int(last))
    padded = any(len(end) > 1 and end.startswith(b"0") for end in (first, last))
    width = max(len(first), len(last)) if padded else 0
    step = 1 if low <= high else -1
    for number in range(low, high + step, step):
        yield bytes([number]) if letters else b"%0*d" % (width, number)


def _tilde(word: bytes, home: str) -> bytes:
    if not word.startswith(b"~"):
        return word
    user, slash, rest = word.partition(b"/")
    return (os.fsencode(home).translate(MASK) if user == b"~" else UNKNOWN_BYTE) + slash + rest


def _glob(word: bytes, cwd: str) -> list[str]:
    if UNKNOWN_BYTE in word or not GLOB.search(word):
        return [literal(word)]
    if UNKNOWN in cwd or b"[:" in word or len(word) > 1000:
        return [UNKNOWN]
    paths, budget = [""], MAX_GLOB_ENTRIES
    for part in word.split(b"/"):
        if not GLOB.search(part):
            paths = [f"{path}{literal(part)}/" for path in paths]
            continue
        matches, found = _name_pattern(part).match, []
        for path in paths:
            names = _names(os.path.join(cwd, path))
            if (budget := budget - len(names) - 1) < 0:
                return [literal(word), UNKNOWN]
            found += [f"{path}{name}/" for name in names if matches(name)]
        paths = found
    existing = [path[:-1] for path in paths if os.path.lexists(os.path.join(cwd, path[:-1]))]
    return sorted(existing) or [literal(word)]


def _name_pattern(part: bytes) -> re.Pattern[str]:
    for special in b"*?[":
        part = part.replace(bytes([special]).translate(MASK), b"[%c]" % special)
    hidden = "" if part.startswith(b".") else r"(?!\.)"
    return re.compile(hidden + fnmatch.translate(literal(part).replace("[^", "[!")))


def _names(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [entry.name for entry in islice(entries, MAX_GLOB_ENTRIES)]
    except OSError:
        return []
