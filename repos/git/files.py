"""This module reads what a branch tracks, from git's objects and never from the disk."""

import posixpath
import unicodedata
from dataclasses import dataclass, field

from ccbridge.core.actors import Actor
from ccbridge.core.errors import invalid, not_found
from ccbridge.core.language import gettext as _
from ccbridge.core.text import shorten, storable
from repos.git.checkout import find_base, open_checkout
from repos.git.command import Git
from repos.routing import on_repos_machine
from repos.settings import RepoSettings, repo_named, settings_of

MAX_FILE_BYTES = 1024 * 1024
_MAX_PATH_LENGTH = 4096
_KINDS = {"040000": "folder", "120000": "link", "160000": "submodule"}


@dataclass(frozen=True)
class Revision:
    git: Git
    branch: str
    commit: str


@dataclass(frozen=True)
class Entry:
    path: str
    kind: str
    """It is file, folder, link or submodule."""
    size: int | None
    sha: str

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)


@dataclass(frozen=True)
class RepoFile:
    path: str
    kind: str
    branch: str
    commit: str
    size: int | None = None
    text: str | None = None
    """It holds a file's content or a link's target, and is None for a binary file."""
    cut: bool = False
    """It is true if `text` is only the first 1 MB."""
    entries: list[Entry] = field(default_factory=list)
    """It lists the content of a folder."""


@on_repos_machine
def read_repo_file(*, repo: str, path: str = "", by: Actor) -> RepoFile:
    """Returns a file or folder of the base branch. An empty `path` is the top folder."""
    by.require("read")
    return read_file(base_revision(settings_of(repo_named(repo))), path)


def base_revision(settings: RepoSettings) -> Revision:
    git = open_checkout(settings)
    return Revision(git, *find_base(git, settings.base_branch))


def read_file(revision: Revision, path: str) -> RepoFile:
    git, branch, tip, path = revision.git, revision.branch, revision.commit, normalised_path(path)
    if not (entry := _find(git, tip, path) if path else Entry("", "folder", None, tip)):
        detail = _("%(branch)s does not track %(path)s; read its folder to see what is there.")
        raise not_found(detail % {"branch": branch, "path": shorten(path, 200)})
    text = _text(git, entry) if entry.size is not None else None
    cut = text is not None and (entry.size or 0) > MAX_FILE_BYTES
    entries = list_tree(git, tip, f"{entry.path}/" if path else ".") if entry.kind == "folder" else []
    return RepoFile(entry.path, entry.kind, branch, tip, entry.size, text, cut, entries)


def list_tree(git: Git, commit: str, path: str) -> list[Entry]:
    """Returns the entry at `path`, or the entries in it if `path` ends in a slash."""
    entries = []
    for line in git.run("ls-tree", "-z", "--long", commit, "--", path).fields:
        facts, _tab, name = line.partition("\t")
        mode, _type, sha, size = facts.split()
        entries.append(Entry(name, _KINDS.get(mode, "file"), int(size) if size.isdigit() else None, sha))
    return entries


def normalised_path(path: str) -> str:
    plain = posixpath.normpath(storable(path).lstrip("/"))
    if len(plain) > _MAX_PATH_LENGTH or plain.partition("/")[0] == "..":
        raise invalid(_("Give a path inside the repo, from its top folder, such as docs/plan.md."))
    return "" if plain == "." else plain


def _find(git: Git, commit: str, path: str) -> Entry | None:
    spellings = dict.fromkeys((path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path)))
    return next((entry for spelling in spellings for entry in list_tree(git, commit, spelling)), None)


def _text(git: Git, entry: Entry) -> str | None:
    data = git.run("cat-file", "blob", entry.sha, limit=MAX_FILE_BYTES).data
    return None if b"\0" in data else data.decode("utf-8-sig", errors="replace")
