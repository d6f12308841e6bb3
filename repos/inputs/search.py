"""This module finds the files that input patterns name, looking only in the repo's listed paths."""

# Unlike pathlib, os.path answers False for a name that is too long or unreadable.
# ruff: noqa: PTH112, PTH113

import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from ccbridge.core import paths
from ccbridge.core.language import gettext as _
from repos.settings import RepoSettings, absolute

MAX_FILES = 10_000
_WILD = re.compile(r"[*?[]")
_ANY_DEPTH = "**"


class TooManyFiles(Exception):
    pass


@dataclass(frozen=True)
class Pattern:
    text: str
    start: Path
    """It is the part before the first wildcard."""
    rest: tuple[str, ...]


@dataclass
class Found:
    pattern: Pattern
    start_exists: bool = False
    files: int = 0
    left_out: list[tuple[Path, str]] = field(default_factory=list)
    """It lists what matched but cannot be an input, with the reason."""


class Search:
    """Collects matching files. A wildcard matches no leading dot, and a folder stands for its files."""

    def __init__(self, settings: RepoSettings, root: Path) -> None:
        self.settings = settings
        self.root = _real(root)
        self.checkout = _real(settings.path)
        self.listed = {path: _real(path) for path in (*settings.extra_paths, *settings.read_only_paths)}
        self.files: dict[Path, Path] = {}
        """It maps each file's path as it was named to its real path."""
        self.left_out: dict[Path, str] = {}
        self._open = {self.root: True, **dict.fromkeys(self.listed.values(), True)}
        self._open[_real(paths.data_folder())] = False

    def parse(self, text: str) -> Pattern | None:
        """Parses a pattern, and returns None if it leaves the listed paths as it is written."""
        parts = Path(text).parts
        fixed = next((end for end in range(len(parts)) if self._is_wild(parts[: end + 1])), len(parts))
        start, rest = self._locate(Path(*parts[:fixed])), parts[fixed:]
        return Pattern(text, start, rest) if start and ".." not in rest and not _names_git(rest) else None

    def add(self, pattern: Pattern) -> Found:
        found = Found(pattern)
        for named, real in self.matches(found):
            found.files += 1
            self.files[named] = real
            if len(self.files) > MAX_FILES:
                raise TooManyFiles
        self.left_out.update(found.left_out)
        return found

    def matches(self, found: Found) -> Iterator[tuple[Path, Path]]:
        start, rest = _as_on_disk(found.pattern.start), found.pattern.rest
        if not os.path.lexists(start) or not (real := self._follow(start, found)):
            return
        found.start_exists = not rest or os.path.isdir(real)
        if os.path.isdir(real):
            yield from self._walk(start, real, tuple(map(_composed, rest or [_ANY_DEPTH])), found)
        elif not rest and self._is_usable(start, real, found):
            yield start, real

    def shown(self, path: Path) -> str:
        return str(path.relative_to(self.root) if self.root in path.parents else path)

    def _is_wild(self, parts: tuple[str, ...]) -> bool:
        """Tells whether the last part is a wildcard. An existing name such as "take [1].wav" is not."""
        if not _WILD.search(parts[-1]):
            return False
        places = (self._locate(Path(*parts)), absolute(Path(*parts), self.checkout))
        return not any(os.path.lexists(_as_on_disk(place)) for place in places if place)

    def _locate(self, typed: Path) -> Path | None:
        path = absolute(typed, self.settings.path)
        places = [*self.listed.items(), *((real, real) for real in self.listed.values())]
        checkout = [(self.settings.path, self.root), (self.checkout, self.root)]
        # In a worktree, "stems/" means the worktree's even if the checkout's is a listed path.
        for written, real in places + checkout if typed.is_absolute() else checkout + places:
            if path.is_relative_to(written):
                path = real / path.relative_to(written)
                return path if self._is_open(path) else None
        return None

    def _is_open(self, path: Path) -> bool:
        for depth, folder in enumerate((path, *path.parents)):
            if folder in self._open:
                return self._open[folder] and not _names_git(path.parts[len(path.parts) - depth :])
        return False

    def _follow(self, path: Path, found: Found) -> Path | None:
        if self._is_open(real := _real(path)):
            return real
        reason = _("is a link that leads outside the repo's listed paths; add its target to read_only_paths")
        found.left_out.append((path, reason))
        return None

    def _is_usable(self, named: Path, real: Path, found: Found) -> bool:
        if not os.path.isfile(real):
            found.left_out.append((named, _("is a broken link or not a regular file; replace it with one")))
        elif not os.access(real, os.R_OK):
            found.left_out.append((named, _("cannot be read; change its permissions")))
        else:
            return True
        return False

    def _walk(
        self, named: Path, real: Path, parts: tuple[str, ...], found: Found
    ) -> Iterator[tuple[Path, Path]]:
        """Visits each folder once, knowing every position in `parts` that its path can have reached."""
        pending = [(named, real, _with_skips({0}, parts))]
        while pending:
            named, real, positions = pending.pop()
            for entry in self._entries(named, real, found):
                reached = _step(positions, parts, entry)
                if not reached or _names_git([entry.name]):
                    continue
                path, target = named / entry.name, real / entry.name
                is_folder = os.path.isdir(target)
                if not (min(reached) < len(parts) if is_folder else len(parts) in reached):
                    continue
                followed = self._follow(path, found) if entry.is_symlink() else target
                if followed and is_folder and self._open.get(followed, True):
                    pending.append((path, followed, reached))
                elif followed and not is_folder and self._is_usable(path, followed, found):
                    yield path, followed

    def _entries(self, named: Path, real: Path, found: Found) -> Iterator[os.DirEntry[str]]:
        try:
            with os.scandir(real) as entries:
                yield from entries
        except OSError:
            found.left_out.append((named, _("cannot be read; change its permissions")))


def _step(positions: set[int], parts: tuple[str, ...], entry: os.DirEntry[str]) -> set[int]:
    name, reached = _composed(entry.name), set()
    for position in positions - {len(parts)}:
        part = parts[position]
        if name.startswith(".") and not part.startswith("."):
            continue
        if part != _ANY_DEPTH:
            if name == part or fnmatchcase(name, part):
                reached.add(position + 1)
        elif entry.is_dir(follow_symlinks=False):  # Not through links, which may form a loop.
            reached.add(position)
        elif position == len(parts) - 1:
            reached.add(position + 1)
    return _with_skips(reached, parts)


def _with_skips(positions: set[int], parts: tuple[str, ...]) -> set[int]:
    """Adds the positions after each `**`, which may also stand for no folder at all."""
    for position in range(min(positions, default=len(parts)), len(parts) - 1):
        if position in positions and parts[position] == _ANY_DEPTH:
            positions.add(position + 1)
    return positions


def _as_on_disk(path: Path) -> Path:
    """Returns the path in the Unicode form that the disk has, since a Mac decomposes names."""
    if str(path).isascii() or os.path.lexists(path):
        return path
    found = Path(path.anchor)
    for part in path.parts[1:]:
        forms = (found / form for form in (part, _composed(part), unicodedata.normalize("NFD", part)))
        found = next(filter(os.path.lexists, forms), found / part)
    return found


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _names_git(parts: tuple[str, ...] | list[str]) -> bool:
    return any(part.lower() == ".git" for part in parts)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
