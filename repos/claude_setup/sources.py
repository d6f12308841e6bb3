"""This module names the folders that a job's set-up comes from, and reads their files safely."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ccbridge.core.nofollow import open_regular
from ccbridge.core.text import storable
from repos.context import WorkspaceContext
from repos.launcher import claude_variables, inherited_environment
from repos.models import Mode

_MAX_BYTES = 1_000_000
_FRONTMATTER = re.compile(r"---[ \t]*\r?\n(.*?\n)?---[ \t]*(?:\r?\n|\Z)", re.DOTALL)


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def home() -> Path:
    return Path(inherited_environment().get("HOME") or Path.home())


def owners_folder() -> Path:
    return Path(claude_variables().get("CLAUDE_CONFIG_DIR") or home() / ".claude")


@dataclass(frozen=True)
class Source:
    """Describes a folder with instruction files, skills, commands and subagents."""

    root: Path
    is_owners: bool = False
    """It is true for `~/.claude`. No job writes there, so its links and imports may lead anywhere."""

    @property
    def config(self) -> Path:
        return self.root if self.is_owners else self.root / ".claude"

    def resolve(self, path: Path) -> Path | None:
        """Returns the real path, or None if it is missing or leads out of the repo's own files."""
        if not os.path.exists(path):  # noqa: PTH110 (never raises)
            return None
        found, root = real(path), real(self.root)
        is_inside = root in found.parents and ".git" not in found.relative_to(root).parts
        return found if is_inside or self.is_owners else None

    def read(self, path: Path) -> str:
        """Returns a file's text, or "" if it cannot be read."""
        if not (found := self.resolve(path)):
            return ""
        top = found.parent if self.is_owners else real(self.root)
        try:
            with open_regular(top, found.relative_to(top)) as file:
                return storable(file.read(_MAX_BYTES).decode("utf-8-sig", errors="replace"))
        except OSError:
            return ""

    def entries(self, folder: Path) -> list[Path]:
        try:
            return sorted(folder.iterdir()) if self.resolve(folder) else []
        except OSError:
            return []

    def markdown_in(self, folder: Path, depth: int = 5) -> Iterator[Path]:
        for path in self.entries(folder):
            if path.suffix == ".md":
                yield path
            elif depth:
                yield from self.markdown_in(path, depth - 1)


def repo_sources(context: WorkspaceContext, workspace: Path) -> list[Source]:
    """Returns the workspace, then the checkout, which also has the files that git ignores."""
    if context.mode == Mode.STAGED:
        return []
    return [Source(root) for root in dict.fromkeys([workspace, context.settings.path])]


def owner_sources(context: WorkspaceContext) -> list[Source]:
    return [Source(owners_folder(), is_owners=True)] if context.settings.use_my_setup else []


def write_private(context: WorkspaceContext, kind: str, text: str) -> Path:
    """Writes a file for Claude Code. Its name changes with its text, and no job can write to it."""
    file = context.folder / f"{kind}-{hashlib.sha256(text.encode()).hexdigest()[:12]}.txt"
    file.touch(0o600)
    file.write_text(text, encoding="utf-8")
    return file


def split_frontmatter(text: str) -> tuple[dict[str, str], str]:
    """Returns the lines of each top-level key, and the body. Real frontmatter is often not valid YAML."""
    if not (match := _FRONTMATTER.match(text)):
        return {}, text
    blocks = re.split(r"(?m)^(?=[^\s#-])", match[1] or "")
    return {block.partition(":")[0].strip("\"' "): block for block in blocks}, text[match.end() :]


def json_table(text: str, *keys: str) -> dict[str, Any]:
    """Returns the object at `keys` in a JSON text, or an empty one if it is something else."""
    value = json.loads(text or "{}")
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}
