"""Parses a Bash line into a flat list of steps with tree-sitter-bash.

The grammar is built for editors and differs from Bash in ways that would hide commands: it joins
the lines after a long pipeline, ends a here-document at any line that starts like its delimiter,
and sees comments inside words. Each is repaired in the text, which is then parsed again.
"""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from ccbridge.core.phrases import gettext_noop as _

BASH = Language(tree_sitter_bash.language())
CPU_SECONDS = 1.0
CHUNK = 256
HEREDOC_MARK = b"\x01"

OPERATORS = frozenset({"&&", "||", "|", "|&", ";", "&"})
REDIRECTS = frozenset({"file_redirect", "herestring_redirect"})
FLATTENED = frozenset({"list", "pipeline", "redirected_statement", "negated_command"})
SIMPLE = frozenset({"command", "declaration_command", "unset_command", "variable_assignments"})
ONE_LINE = SIMPLE | REDIRECTS | {"redirected_statement"}

QUOTED = rb"""\\.|'[^']*'|"(?:[^"\\]|\\.)*\""""
HEREDOC_START = re.compile(rb"<<(-?)[ \t]*((?:[^\s;&|<>()'\"\\]|" + QUOTED + rb")+)", re.S)
REST_OF_LINE = re.compile(rb"(?:[ \t]#[^\n]*|[^\n'\"\\]|" + QUOTED + rb")*(?:\n|\Z)", re.S)
QUOTING = re.compile(rb"""\\(.)|'([^']*)'|"([^"]*)\"""", re.S)
LINE_BREAK = re.compile(rb"(?:[ \t\r\f\v]|\\.)*[\n#]", re.S)


class ParseError(Exception):
    """The line cannot be parsed any further. The message says why."""


@dataclass(frozen=True)
class Heredoc:
    body: bytes
    expands: bool


@dataclass
class Step:
    node: Node | None  # None for a redirection with no command.
    operator: str  # The operator before it.
    negated: bool = False
    background: bool = False
    redirects: list[Node] = field(default_factory=list)

    def parts(self) -> list[Node]:
        """Returns a simple command's assignments, words and redirections. A compound one has none."""
        if self.node and self.node.type == "variable_assignment":
            return [self.node]
        return self.node.children if self.node and self.node.type in SIMPLE else []


@dataclass(frozen=True)
class Script:
    source: bytes
    root: Node

    def text(self, node: Node) -> bytes:
        return self.source[node.start_byte : node.end_byte]


class BashParser:
    """Parses one line and the scripts nested in it, within one allowance of processor time."""

    def __init__(self) -> None:
        self.heredocs: dict[bytes, Heredoc] = {}
        self._deadline = time.thread_time() + CPU_SECONDS

    def check_time(self) -> None:
        if time.thread_time() > self._deadline:
            raise ParseError(_("The line is too long or too tangled"))

    def parse(self, source: bytes) -> Script:
        while True:
            root = self.tree(source)
            repaired = self._extract_heredoc(source, root) or _repair(source, root)
            if repaired is None:
                return Script(source, root)
            source = repaired

    def tree(self, source: bytes) -> Node:
        def feed(offset: int, _point: object) -> bytes:
            # Error recovery is quadratic; ending the input early is the way to stop it.
            return source[offset : offset + CHUNK] if time.thread_time() < self._deadline else b""

        parser = Parser(BASH)
        tree = parser.parse(source) if len(source) <= CHUNK else parser.parse(feed)
        self.check_time()
        return tree.root_node

    def _extract_heredoc(self, source: bytes, root: Node) -> bytes | None:
        """Replaces the first here-document with a redirection from a placeholder."""
        start = _first_heredoc(source, root)
        if start is None:
            return None
        line = REST_OF_LINE.match(source, start.end())
        if line is None:
            raise ParseError(_("A quote is not closed"))
        delimiter = _delimiter(start[2])
        last_line = re.compile(
            rb"^%b%b(?:\n|\Z|(?=\)))" % (rb"\t*" if start[1] else b"", re.escape(delimiter)), re.M
        )
        end = last_line.search(source, line.end())
        body = source[line.end() : end.start() if end else None]
        expands = delimiter == start[2]
        if expands and (body.endswith(b"\\\n") or last_line.search(body.replace(b"\\\n", b""))):
            raise ParseError(_("A backslash hides where a here-document ends"))
        mark = b"%b%d" % (HEREDOC_MARK, len(self.heredocs))
        self.heredocs[mark] = Heredoc(body, expands)
        rest = source[end.end() :] if end else b""
        return b"%b<%b %b%b" % (source[: start.start()], mark, line[0], rest)


def _delimiter(word: bytes) -> bytes:
    if re.search(rb"[$`\n]", word) or (b'"' in word and b"\\" in word):
        raise ParseError(_("A here-document's delimiter is not a plain word"))
    return QUOTING.sub(lambda quoted: quoted[quoted.lastindex or 0], word)


def _first_heredoc(source: bytes, root: Node) -> re.Match[bytes] | None:
    if b"<<" not in source:
        return None
    for node in descendants(root):
        if node.type in ("<<", "<<-") and node.parent and node.parent.type in ("heredoc_redirect", "ERROR"):
            return HEREDOC_START.match(source, source.find(b"<<", node.start_byte))
    return None


def _repair(source: bytes, root: Node) -> bytes | None:
    """Makes explicit the line ends and the literal `#`s that the parser misread."""
    if b"\n" not in source and b"#" not in source:
        return None
    inserts: dict[int, bytes] = {}
    for node in descendants(root):
        if node.type == "comment" and not _starts_word(source, node.start_byte):
            inserts[node.start_byte] = b"\\"
        elif node.type in ONE_LINE:
            for left, _right in pairwise(node.children):
                gap = LINE_BREAK.match(source, left.end_byte)
                ends_line = gap and (gap[0][-1:] == b"\n" or _starts_word(source, gap.end() - 1))
                if ends_line and left.type != "comment":
                    inserts[left.end_byte] = b";"
    if not inserts:
        return None
    cuts = pairwise([0, *sorted(inserts), len(source)])
    return b"".join(source[start:end] + inserts.get(end, b"") for start, end in cuts)


def _starts_word(source: bytes, offset: int) -> bool:
    while source.endswith(b"\\\n", 0, offset):
        offset -= 2
    return offset == 0 or (source[offset - 1] in b" \t\n;&|()" and not source.endswith(b"\\", 0, offset - 1))


def descendants(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.children)


def steps(block: Node) -> list[Step]:
    """Returns a block's steps in order. The list is flat, since the grammar gets precedence wrong."""
    found: list[Step] = []
    operator, negated = ";", False
    pending = block.children[::-1]
    while pending:
        node = pending.pop()
        if node.type in FLATTENED:
            if node.children[0].type in REDIRECTS:
                found.append(Step(None, operator))
            pending += reversed(node.children)
        elif node.type in OPERATORS:
            operator = node.type
            if operator == "&" and found:
                found[-1].background = True
        elif node.type == "!":
            negated = True
        elif node.type in REDIRECTS and found:
            found[-1].redirects.append(node)
        elif node.is_named and node.type != "comment":
            found.append(Step(node, operator, negated))
            operator, negated = ";", False
    return found
