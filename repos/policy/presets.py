"""Defines ready-made sets of narrow shapes, which are offered when a repo's files match."""

import os
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

MAX_ENTRIES = 5000
SKIPPED = frozenset({"node_modules", "venv", "__pycache__", "site-packages", "target", "vendor"})
PYTHON_FILES = frozenset(
    {"uv.lock", "pyproject.toml", "pytest.ini", "conftest.py", "requirements.txt", "setup.py"}
)
MEDIA = tuple(".wav .flac .mp3 .m4a .aac .aif .aiff .ogg .opus .mp4 .mov .mkv .webm".split())


@dataclass(frozen=True)
class Preset:
    name: str
    shapes: tuple[str, ...]


PYTHON = Preset(
    "uv and pytest",
    (
        "uv sync",
        "uv run pytest",
        "uv run python -m pytest",
        "uv run ruff",
        "uv run mypy",
        "pytest",
        "python -m pytest",
        "python3 -m pytest",
        ".venv/bin/pytest",
    ),
)
NPM = Preset(
    "npm",
    ("npm ci", "npm test", "npm run test", "npm run lint", "npm run build", "npm run typecheck"),
)
FFMPEG = Preset("ffmpeg", ("ffmpeg", "ffprobe"))
PRESETS = (PYTHON, NPM, FFMPEG)


def presets_for(checkout: Path) -> list[Preset]:
    names = {name.lower() for name in islice(_names(checkout), MAX_ENTRIES)}
    matches = {
        PYTHON: bool(names & PYTHON_FILES),
        NPM: "package.json" in names,
        FFMPEG: any(name.endswith(MEDIA) for name in names),
    }
    return [preset for preset in PRESETS if matches[preset]]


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
