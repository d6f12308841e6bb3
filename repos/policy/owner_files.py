"""Keeps the owner's unfinished edits out of a direct job's commits."""

import os
import re
import unicodedata
from collections.abc import Callable, Collection
from fnmatch import fnmatchcase

from ccbridge.core.phrases import gettext_noop as _
from repos.policy.calls import ProgramCall
from repos.policy.verdicts import UNKNOWN, Findings, never, opaque, quoted

MAGIC = re.compile(r":(?:\((?P<long>[^)]*)\)|(?P<short>[/!^]*):?)")
NAMED_FILES = 5


def protect_owner_files(
    call: ProgramCall, pathspecs: list[str], owned: Callable[[], Collection[str]], verb: str
) -> Findings:
    if call.rules.mode != "direct" or not pathspecs or not (names := owned()):
        return
    if any(UNKNOWN in word for word in [call.cwd, *pathspecs]):
        yield opaque(_("A path is not known until the line runs, and the owner has uncommitted files"))
        return
    included, excluded = _patterns(call, pathspecs)
    hit = sorted(name for name in names if _covers(included, name) and not _covers(excluded, name))
    if named := {name for name in hit if _plain(name) in included}:
        hit = sorted(set(hit) - named.intersection(call.rules.by_name_only()))
    if hit:
        files, rest = ", ".join(map(quoted, hit[:NAMED_FILES])), len(hit) - NAMED_FILES
        if rest > 0:
            files = _("%(names)s and %(count)s more") % {"names": files, "count": rest}
        yield never(
            _(
                "This would %(verb)s the owner's unfinished work in %(files)s; name only your own "
                "files, as in `git add FILE && git commit -m MESSAGE -- FILE`."
            )
            % {"verb": verb, "files": files}
        )


def _patterns(call: ProgramCall, pathspecs: list[str]) -> tuple[list[str], list[str]]:
    """Returns the patterns that the pathspecs include and exclude, relative to the workspace."""
    included: list[str] = []
    excluded: list[str] = []
    for word in pathspecs:
        magic = MAGIC.match(word)
        signs = (magic["long"] or magic["short"] or "") if magic else ""
        folder = call.paths.workspace if "/" in signs or "top" in signs else call.cwd
        path = call.paths.resolve(word[magic.end() :] if magic else word, folder, follow=False) or folder
        pattern = _plain(os.path.relpath(path, call.paths.workspace))
        if re.search(r"[!^]|exclude", signs):
            excluded.append(pattern)
        else:  # Other magic, such as `icase`, is taken to match everything.
            included.append(pattern if signs in ("", "/", "top", "literal") else ".")
    return included or ["."], excluded


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).rstrip("/")


def _covers(patterns: list[str], name: str) -> bool:
    name = _plain(name)
    return any(
        pattern in (".", name) or name.startswith(pattern + "/") or _matches_glob(name, pattern)
        for pattern in patterns
    )


def _matches_glob(name: str, pattern: str) -> bool:
    return any(char in pattern for char in "*?[") and fnmatchcase(name, pattern)
