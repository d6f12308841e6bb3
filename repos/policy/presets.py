"""Loads the presets from presets.toml, and finds those that suit a repo's files."""

import fnmatch
import os
import re
import tomllib
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

MAX_ENTRIES = 5000
SKIPPED = frozenset({"node_modules", "venv", "__pycache__", "site-packages", "target", "vendor"})
PREFIX = "preset:"  # In `allow`, `preset:python` stands for the whole of that table.
TABLES: dict[str, Any] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Preset:
    name: str
    shapes: tuple[str, ...]


TOOLCHAINS = tuple(Preset(name, (PREFIX + name,)) for name, table in TABLES.items() if "files" in table)
# These are plain shapes, for a repo that should allow less than a toolchain.
NARROW = (
    Preset(
        "uv and pytest",
        (
            *("uv sync", "uv run pytest", "uv run python -m pytest", "uv run ruff", "uv run mypy"),
            *("pytest", "python -m pytest", "python3 -m pytest", ".venv/bin/pytest"),
        ),
    ),
    Preset(
        "npm", ("npm ci", "npm test", "npm run test", "npm run lint", "npm run build", "npm run typecheck")
    ),
    Preset("ffmpeg", ("ffmpeg", "ffprobe")),
)
PRESETS = (*NARROW, *TOOLCHAINS)


@lru_cache(maxsize=256)
def tables_in(allow: tuple[str, ...]) -> dict[str, Any]:
    """Returns the tables of the presets that `allow` names, with the tables that they include."""
    names = [preset.name for preset in TOOLCHAINS if preset.shapes[0] in allow]
    included = [other for name in names for other in TABLES[name]["includes"].split()]
    return {name: TABLES[name] for name in names + included}


def is_among(word: str, patterns: str) -> bool:
    """Returns whether the word matches one of the space-separated patterns."""
    return bool(_compiled(patterns).match(word))


@lru_cache(maxsize=256)
def _compiled(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns.split())) or "(?!)")


def presets_for(checkout: Path) -> list[Preset]:
    """Returns the narrow presets that suit the checkout's files."""
    found = {preset.name for preset in toolchains_for(checkout)}
    return [preset for preset, name in zip(NARROW, ("python", "node", "media"), strict=True) if name in found]


def toolchains_for(checkout: Path) -> list[Preset]:
    """Returns the toolchain presets that suit the checkout's files."""
    names = {name.lower() for name in islice(_names(checkout), MAX_ENTRIES)}
    return [each for each in TOOLCHAINS if any(is_among(name, TABLES[each.name]["files"]) for name in names)]


def _names(checkout: Path) -> Iterator[str]:
    """Yields file names, shallowest first. It includes ignored files, as recordings are seldom in git."""
    folders = deque([str(checkout)])
    while folders:
        try:
            with os.scandir(folders.popleft()) as entries:
                for entry in entries:
                    yield entry.name
                    skipped = entry.name.startswith(".") or entry.name in SKIPPED
                    if not skipped and entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
        except OSError:
            continue  # An unreadable folder only means fewer offers.
