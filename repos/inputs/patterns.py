"""This module checks a job's input patterns at submit, and finds their files before any model call."""

import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from ccbridge.core.errors import Refusal, invalid
from ccbridge.core.language import gettext as _
from ccbridge.core.text import listing, shorten, storable
from repos.git.checkout import is_ignored
from repos.git.command import Git
from repos.inputs.search import MAX_FILES, Found, Pattern, Search, TooManyFiles
from repos.settings import RepoSettings

MISSING = "missing_inputs"
BLOCKED = "blocked_by_input"
_MAX_PATTERN = 4096
_MAX_CAUSES = 10


def check_patterns(settings: RepoSettings, patterns: Sequence[str]) -> None:
    """Refuses what can never work. What is merely absent may be there by the time the job starts."""
    patterns = typed_patterns(patterns)
    if len(patterns) > MAX_FILES:
        raise invalid(too_many())
    search = Search(settings, settings.path)
    try:
        for text in patterns:
            search.add(_parse(search, text))
    except TooManyFiles:
        raise invalid(too_many()) from None


def find_inputs(settings: RepoSettings, patterns: Sequence[str], root: Path) -> Search:
    """Finds the files in `root`, and refuses with a `fail_type` if a pattern matches none."""
    search = Search(settings, root)
    try:
        results = [search.add(_parse(search, text)) for text in typed_patterns(patterns)]
    except TooManyFiles:
        raise Refusal(BLOCKED, too_many()) from None
    except Refusal as refusal:  # The repo's settings have changed since submit.
        raise Refusal(MISSING, refusal.detail) from None
    if empty := [found for found in results if not found.files]:
        empty.sort(key=lambda found: found.start_exists)
        causes = [_cause(search, found) for found in empty[:_MAX_CAUSES]]
        if others := [found.pattern.text for found in empty[_MAX_CAUSES:]]:
            causes.append(_("Also without a file: %(inputs)s.") % {"inputs": listing(others)})
        raise Refusal(BLOCKED if empty[0].start_exists else MISSING, storable(" ".join(causes)))
    return search


def typed_patterns(patterns: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, (text.lstrip("\ufeff").strip() for text in patterns))))


def too_many() -> str:
    return _("The inputs are over the limit of 10,000 files; narrow the patterns or split the job.")


def _parse(search: Search, text: str) -> Pattern:
    names = {"input": shorten(storable(text), 200)}
    if len(text) > _MAX_PATTERN or storable(text) != text:
        raise invalid(
            _("The input %(input)s is not a path; give a path or a glob such as notes/*.md.") % names
        )
    pattern = search.parse(text)
    if pattern is None:
        raise invalid(
            _(
                "The input %(input)s is outside the files a job may be given; name something in the "
                "checkout (not .git), or add its folder to the repo's read_only_paths."
            )
            % names
        )
    return pattern


def _cause(search: Search, found: Found) -> str:
    names = {"input": found.pattern.text, "place": search.shown(found.pattern.start)}
    if found.left_out:
        path, reason = found.left_out[0]
        return _("The input %(input)s cannot be used: %(place)s %(reason)s.") % {
            **names,
            "place": search.shown(path),
            "reason": reason,
        }
    if elsewhere := _only_in_checkout(search, found.pattern):
        return _absent_from_worktree(search.settings, elsewhere) % names
    if found.start_exists:
        return _("The input %(input)s matches no file in %(place)s; add the files or correct it.") % names
    if similar := _spelled_otherwise(found.pattern.start):
        names["similar"] = search.shown(similar)
        return _("The input %(input)s is missing: there is no %(place)s; did you mean %(similar)s?") % names
    return _("The input %(input)s is missing: there is no %(place)s; add it or correct the path.") % names


def _only_in_checkout(search: Search, pattern: Pattern) -> Path | None:
    """Returns a matching file that the owner's checkout has and the job's folder lacks."""
    if search.root == search.checkout:
        return None
    in_checkout = Search(search.settings, search.checkout)
    same = in_checkout.parse(pattern.text)
    return next(in_checkout.matches(Found(same)), (None, None))[0] if same else None


def _absent_from_worktree(settings: RepoSettings, path: Path) -> str:
    if is_ignored(Git(settings.path), path):
        return _(
            "The input %(input)s is ignored by git, so absent from a worktree: use direct mode or copy_files."
        )
    return _(
        "The input %(input)s is not committed on the base branch, so absent from a worktree: "
        "commit it, or use direct mode or a staged job."
    )


def _spelled_otherwise(path: Path) -> Path | None:
    """Returns a path that differs only by letter case, full-width characters or backslashes."""
    found = Path(path.anchor)
    for part in _folded(str(path)).replace("\\", "/").split("/")[1:]:
        if "*" in part:
            return found / part
        try:
            found /= next(name for name in sorted(os.listdir(found)) if _folded(name) == part)  # noqa: PTH208
        except (OSError, StopIteration):
            return None
    return found if found != path else None


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
