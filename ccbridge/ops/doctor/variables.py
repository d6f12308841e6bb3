"""Finds lines in `.env` and `claude.env` that are well formed but have no effect."""

import difflib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ccbridge.core import paths
from ccbridge.core.env_file import BadEnvFile, read_env_file
from ccbridge.ops.doctor.findings import Finding, warn
from repos.launcher import NEVER_INHERITED

KNOWN = tuple(
    f"CCBRIDGE_{name}"
    for name in (
        *("DATABASE_URL", "URL", "PUBLIC_URL", "HOST", "PORT", "PUBLIC_PORT", "TIME_ZONE", "PING_URL"),
        *("PREVIEW_PORT", "PREVIEW_URL", "PREVIEW_IDLE_MINUTES", "MACHINE", "MACHINE_URL"),
        *("MAX_RUNNING", "NOTIFY", "CLAUDE_PATH", "LINGER_MINUTES", "SILENCE_MINUTES", "FORGE_TOKEN"),
    )
)


def check_variables(is_up: bool) -> Iterator[Finding]:
    file = paths.data_folder() / ".env"
    for name in _names(file):
        if fix := _fix(name):
            yield warn("settings", f"{name} in {file} has no effect; {fix}.")
    for name in _names(paths.claude_env()):
        if name.startswith("CCBRIDGE_"):
            yield warn("settings", f"{name} in {paths.claude_env()} has no effect; move it to {file}.")
    if is_up and _is_newer_than_service(file):
        yield warn("settings", f"{file} has changed since the service started; restart it.")


def _names(file: Path) -> list[str]:
    with suppress(BadEnvFile):  # Whoever needs the file says so.
        return list(read_env_file(file))
    return []


def _fix(name: str) -> str | None:
    if name.startswith(NEVER_INHERITED):
        return f"move it to {paths.claude_env()}"
    if name == "CCBRIDGE_HOME":
        return "set it in the environment"
    if name.startswith("CCBRIDGE_") and name not in KNOWN:
        near = difflib.get_close_matches(name, KNOWN, n=1, cutoff=0.8)
        return f"write {near[0]} if you mean that" if near else "choose a name from docs/settings.md"
    return None


def _is_newer_than_service(file: Path) -> bool:
    try:
        return file.stat().st_mtime > paths.run_file("version").stat().st_mtime
    except FileNotFoundError:
        return False
