"""This module finds literal text in the files of a commit, from git's objects and never from the disk."""

import posixpath
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from django.utils.translation import gettext as _

from ccbridge.core.errors import invalid
from ccbridge.core.text import storable
from repos.git.files import Revision, normalised_path

MAX_QUERY = 200
LINE_CHARACTERS = 300
_MAX_OUTPUT_BYTES = 8 * 1024 * 1024
_SECONDS = 30
_GREP = (
    *("--no-literal-pathspecs", "grep", "-z", "-I", "--fixed-strings", "--ignore-case"),
    *("--line-number", "--no-column", "--no-color", "--no-textconv"),
)
_HIT = re.compile(rb"[0-9a-f]+:([^\0]*)\0([0-9]+)\0([^\n]*)\n?")
_CHOICES = re.compile(r"\{([^{}]*,[^{}]*)\}")
# A search for "key" must not spill these into a chat, even where someone has committed one.
_SECRET_FILES = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", ".npmrc", ".pypirc", ".git-credentials"),
    *("*.pem", "*.key", "id_rsa", "id_ecdsa", "id_ed25519"),
)
_SAMPLES = (".example", ".sample", ".template")


@dataclass(frozen=True)
class Match:
    path: str
    line: int
    text: str


@dataclass(frozen=True)
class Matches:
    items: list[Match]
    count: int
    cut: bool
    """It is true if so much matched that the search stopped early."""
    branch: str
    commit: str


def search(
    revision: Revision, query: str, *, glob: str, limit: int, offset: int, mask: Callable[[str], str]
) -> Matches:
    """Returns a page of the matching lines, in the order of their paths. `mask` hides the secrets in one."""
    spellings = _spellings(query)
    patterns = (word for spelling in spellings for word in ("-e", spelling))
    arguments = (*_GREP, *patterns, revision.commit, "--", *_pathspecs(glob))
    output = revision.git.attempt(*arguments, seconds=_SECONDS, limit=_MAX_OUTPUT_BYTES)
    if output.code not in (0, 1):
        raise revision.git.failure(output)
    wanted = re.compile("|".join(map(re.escape, spellings)), re.IGNORECASE)
    items, count = [], 0
    for path, number, line in _lines(output.data):
        # Looked for again once masked, so that a search cannot be used to guess at a secret.
        if found := wanted.search(text := mask(line)):
            if offset <= count < offset + limit:
                items.append(Match(path, number, _around(text, found.start())))
            count += 1
    return Matches(items, count, len(output.data) >= _MAX_OUTPUT_BYTES, revision.branch, revision.commit)


def _spellings(query: str) -> list[str]:
    """Git ignores the case of ASCII letters only, and knows nothing of the ways to encode an accent."""
    query = storable(query).strip("\ufeff\r\n")
    if not query.strip() or "\n" in query or len(query) > MAX_QUERY:
        raise invalid(_("Search for one line of text, of up to 200 characters."))
    cases = (query, query.lower(), query.upper(), query.capitalize(), query.title())
    forms = (unicodedata.normalize(form, case) for case in cases for form in ("NFC", "NFD", "NFKC"))
    return list({spelling.encode().lower(): spelling for spelling in (query, *forms)}.values())


def _pathspecs(glob: str) -> list[str]:
    """A glob with no slash matches at any depth, and one that names a folder matches what is in it."""
    if len(glob := glob.strip()) > MAX_QUERY:
        raise invalid(_("A glob may have 200 characters at most."))
    braces = _CHOICES.search(glob)
    choices = (
        [glob.replace(braces[0], each.strip(), 1) for each in braces[1].split(",")] if braces else [glob]
    )
    depth = "" if "/" in glob.rstrip("/") else "**/"
    paths = (
        unicodedata.normalize(form, depth + path)
        for path in filter(None, map(normalised_path, choices))
        for form in ("NFC", "NFD")
    )
    return [f":(glob){path}{inside}" for path in dict.fromkeys(paths) for inside in ("", "/**")]


def _lines(output: bytes) -> Iterator[tuple[str, int, str]]:
    position, path, is_secret = 0, "", False
    while hit := _HIT.match(output, position):
        position, name = hit.end(), hit[1].decode(errors="replace")
        if name != path:
            path, is_secret = name, _is_secret_file(name)
        if not is_secret:
            yield path, int(hit[2]), hit[3].decode("utf-8-sig", errors="replace").removesuffix("\r")


def _is_secret_file(path: str) -> bool:
    name = posixpath.basename(path).lower()
    return not name.endswith(_SAMPLES) and any(fnmatchcase(name, pattern) for pattern in _SECRET_FILES)


def _around(line: str, position: int) -> str:
    start = max(0, min(position - LINE_CHARACTERS // 3, len(line) - LINE_CHARACTERS))
    end = start + LINE_CHARACTERS
    return storable("…" * (start > 0) + line[start:end] + "…" * (end < len(line)))
