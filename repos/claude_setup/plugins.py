"""This module hands skills, commands and subagents to Claude Code as plugins that hold nothing else."""

import hashlib
import os
import re
import shlex
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from repos.claude_setup.sources import Source, owner_sources, repo_sources, split_frontmatter
from repos.context import WorkspaceContext

# These would run something, or work somewhere, that the policy does not see.
_DROPPED_KEYS = ("hooks", "mcpServers", "permissionMode", "isolation", "memory", "background")
_SKILL_FILE = "SKILL.md"
_COMMAND = re.compile(r"\s*/(\S+)\s*(.*)", re.DOTALL)
_PLACEHOLDER = re.compile(r"\$ARGUMENTS\[(\d{1,3})\]|\$(\d)(?!\w)|\$ARGUMENTS")
_EXPANDED = (
    "[cc-bridge] That message begins with the command /{name}, whose text follows. Nothing in it has been"
    " run or read for you: run each !`command` and read each @path that you need.{folder}\n\n{body}"
)


@dataclass(frozen=True)
class Entry:
    """Describes one skill, command or subagent."""

    source: Source
    place: Path
    """This is its Markdown file's path below `.claude`."""
    text: str

    @property
    def plugin(self) -> str:
        return "owner" if self.source.is_owners else "repo"

    @property
    def kind(self) -> str:
        return self.place.parts[0]

    @property
    def folder(self) -> Path | None:
        """Returns the real path of a skill's folder."""
        return self.source.resolve(self.source.config / self.place.parent) if self.kind == "skills" else None

    @property
    def names(self) -> list[str]:
        """Returns the names that it goes by, without its plugin's."""
        path = self.place.parent if self.kind == "skills" else self.place.with_suffix("")
        declared = split_frontmatter(self.text)[0].get("name", "").partition(":")[2].strip().strip("\"'")
        return [name for name in (declared, ":".join(path.parts[1:]), path.name) if name]


def folder_of(context: WorkspaceContext) -> Path:
    return context.folder / "plugins"


def find_entries(context: WorkspaceContext, workspace: Path) -> tuple[Entry, ...]:
    """Returns the repo's entries, then the owner's. One in the workspace hides its twin in the checkout."""
    found: dict[tuple[bool, Path], Entry] = {}
    for source in (*repo_sources(context, workspace), *owner_sources(context)):
        for path in _markdown_files(source):
            place = path.relative_to(source.config)
            if (source.is_owners, place) not in found and (text := source.read(path)):
                found[source.is_owners, place] = Entry(source, place, text)
    return tuple(found.values())


def _markdown_files(source: Source) -> Iterator[Path]:
    yield from (skill / _SKILL_FILE for skill in source.entries(source.config / "skills"))
    for kind in ("commands", "agents"):
        yield from source.markdown_in(source.config / kind)


def readable_folders(
    context: WorkspaceContext, workspace: Path, entries: Iterable[Entry]
) -> tuple[Path, ...]:
    """Returns the folders outside the workspace that a job reads in order to use its skills."""
    outside = [entry.folder for entry in entries if entry.source.root != workspace]
    return (folder_of(context), *filter(None, outside)) if entries else ()


def write_plugins(context: WorkspaceContext, entries: Sequence[Entry]) -> tuple[Path, ...]:
    """Returns the plugins' folders. Their path changes with their content, so none is ever rewritten."""
    if not entries:
        return ()
    files = {entry: sorted(entry.source.entries(entry.folder)) if entry.folder else [] for entry in entries}
    version = folder_of(context) / hashlib.sha256(ascii(files).encode()).hexdigest()[:12]
    if not version.exists():
        version.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=version.parent))
        for entry, siblings in files.items():
            _write_entry(draft / entry.plugin / entry.place, entry.text, siblings)
        draft.rename(version)
    return tuple(sorted(version.iterdir()))


def _write_entry(file: Path, text: str, siblings: Iterable[Path]) -> None:
    keys, body = split_frontmatter(text)
    kept = "".join(lines for key, lines in keys.items() if key not in _DROPPED_KEYS)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"---\n{kept}---\n{body}" if keys else text, encoding="utf-8")
    for sibling in siblings:
        if not os.path.lexists(link := file.with_name(sibling.name)):
            link.symlink_to(sibling)


def expand_command(text: str, entries: Iterable[Entry]) -> str:
    """Returns the text of the command or skill that a message begins with, or "" if there is none.

    Claude Code could expand it, but would then also read each `@path` in the message.
    """
    if not (match := _COMMAND.fullmatch(text)):
        return ""
    name, arguments = match.groups()
    for entry in entries:
        if entry.kind != "agents" and name.removeprefix(f"{entry.plugin}:") in entry.names:
            body = _with_arguments(split_frontmatter(entry.text)[1], arguments)
            folder = f" Its files are in {entry.folder}." if entry.folder else ""
            body = body.replace("${CLAUDE_SKILL_DIR}", str(entry.folder))
            return _EXPANDED.format(name=name, folder=folder, body=body)
    return ""


def _with_arguments(body: str, arguments: str) -> str:
    try:
        words = shlex.split(arguments[:10_000])
    except ValueError:
        words = arguments.split()

    def fill(match: re.Match[str]) -> str:
        if (index := match[1] or match[2]) is None:
            return arguments
        return words[int(index)] if int(index) < len(words) else match[0]

    return _PLACEHOLDER.sub(fill, body)
