"""This module reads the transcripts that Claude Code keeps of its sessions."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ccbridge.core.text import shorten, storable
from repos.launcher import ClaudeStart, claude_variables, inherited_environment

OUR_ENTRYPOINT = "sdk-py"
_EDGE_BYTES = 1024 * 1024
_FOLDER_NAME_LENGTH = 200
_OTHER_ENTRYPOINT = re.compile(rb'"entrypoint":"(?!%s")' % OUR_ENTRYPOINT.encode())


@dataclass(frozen=True)
class Transcript:
    path: Path
    cwd: Path
    first_prompt: str
    entrypoint: str
    changed_at: datetime

    @property
    def session_id(self) -> str:
        return self.path.stem


def owners_config_folder() -> Path:
    """Returns Claude Code's folder for the owner, which the jobs outside a sandbox share."""
    return ClaudeStart(Path(), {**inherited_environment(), **claude_variables()}).config_folder


def find(session_id: object) -> Transcript | None:
    """Returns the session with this UUID from the owner's folder."""
    files = owners_config_folder().glob(f"projects/*/{session_id}.jsonl")
    return next(filter(None, map(_read, files)), None)


def started_in(folders: Iterable[Path]) -> Iterator[Transcript]:
    """Yields the sessions that began in or below these folders, the latest first."""
    config, folders = owners_config_folder(), list(folders)
    names = {re.sub(r"[^a-zA-Z0-9]", "-", str(folder))[:_FOLDER_NAME_LENGTH] for folder in folders}
    files = {file for name in names for file in config.glob(f"projects/{name}*/*-*-*-*-*.jsonl")}
    for file in sorted(files, key=_changed_at, reverse=True):
        if (transcript := _read(file)) and any(map(transcript.cwd.is_relative_to, folders)):
            yield transcript


def copy_conversation(source: Path, target: Path) -> None:
    """Copies a transcript without its running cost, which would count as the job's."""
    with source.open("rb") as lines, target.open("wb") as copy:
        copy.writelines(line for line in lines if _entry(line).get("type") not in (None, "cost-state"))


def has_terminal_entries(path: Path, *, after: int) -> bool:
    """Returns whether a Claude Code other than a runner's has written to it past the offset `after`."""
    with path.open("rb") as lines:
        lines.seek(after)
        return any(map(_OTHER_ENTRYPOINT.search, lines))


def ends_in_terminal(path: Path) -> bool:
    """Returns whether the last message was written by a Claude Code other than a runner's."""
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _EDGE_BYTES))
        entries = map(_entry, reversed(file.readlines()))
    last = next((entry for entry in entries if entry.get("type") in ("user", "assistant")), {})
    return last.get("entrypoint", OUR_ENTRYPOINT) != OUR_ENTRYPOINT


def _read(path: Path) -> Transcript | None:
    with suppress(OSError), path.open("rb") as file:
        prompts = [
            entry
            for entry in map(_entry, file.readlines(_EDGE_BYTES))
            if entry.get("type") == "user" and isinstance(entry.get("cwd"), str)
        ]
        if prompts:
            # Commands and reminders are recorded as tags.
            words = next((text for text in map(_text, prompts) if text and not text.startswith("<")), "")
            first, at = prompts[0], datetime.fromtimestamp(_changed_at(path), UTC)
            title = storable(shorten(words, 80))
            return Transcript(path, Path(first["cwd"]), title, str(first.get("entrypoint")), at)
    return None


def _changed_at(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0


def _entry(line: bytes) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(entry := json.loads(line), dict):
            return entry
    return {}


def _text(entry: dict[str, Any]) -> str:
    match entry.get("message"):
        case {"content": str(text)} | {"content": [{"text": str(text)}, *_]}:
            return " ".join(text.split())
    return ""
