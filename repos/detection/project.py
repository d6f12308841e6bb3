"""Looks at a checkout and at the programs that its jobs will find."""

import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from repos.git.command import Git
from repos.launcher import inherited_environment
from repos.settings import RepoSettings

MAX_FILE_BYTES = 1_000_000
PROBE_SECONDS = 10


@dataclass(frozen=True)
class Commands:
    """Holds one toolchain's shell commands. Each is empty if there is nothing to run."""

    setup: str = ""
    check: str = ""  # For a worktree that `setup` has prepared.
    check_as_is: str = ""  # For a workspace that the owner prepares.


class Project:
    def __init__(self, settings: RepoSettings) -> None:
        self.path, self.git = settings.path, Git(settings.path)
        self.environment = {**inherited_environment(), **settings.env}

    @cached_property
    def files(self) -> set[str]:
        """Returns the tracked files, since a new worktree has no others."""
        listed = self.git.attempt("ls-files", "-z")
        return set(listed.fields) if listed.ok else set()

    def folders_with(self, name: str) -> list[str]:
        """Returns the top folder if it holds the file, and otherwise the folders just below it that do."""
        if name in self.files:
            return [""]
        folders = sorted(file.removesuffix(name) for file in self.files if file.partition("/")[2] == name)
        return [folder for folder in folders if not folder.startswith((".", "-", "doc", "example", "test"))]

    def text(self, name: str) -> str:
        """Returns a tracked file's text, which is empty if it cannot be read."""
        if name not in self.files or not (self.path / name).is_file():
            return ""
        try:
            with (self.path / name).open("rb") as file:
                return file.read(MAX_FILE_BYTES).decode("utf-8-sig", errors="replace")
        except OSError:
            return ""

    def parsed(self, name: str, parse: Callable[[str], Any]) -> Any:
        try:
            return parse(self.text(name))
        except (ValueError, RecursionError):
            return {}

    def ignores(self, folder: str) -> bool:
        return self.git.attempt("check-ignore", "--quiet", "--", f"{folder}/file").ok

    def has_program(self, name: str) -> bool:
        return bool(shutil.which(name, path=self.environment.get("PATH")))

    def succeeds(self, *command: str) -> bool:
        """Runs a probe away from the checkout, so that none of the repo's code runs."""
        try:
            done = subprocess.run(
                command,
                cwd="/",
                env=self.environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=PROBE_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired):
            return False
        return done.returncode == 0


def table(document: Any, *keys: str) -> dict[str, Any]:
    """Returns a nested table of a parsed file, which is empty if the file has something else there."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def chained(*commands: str) -> str:
    return " && ".join(filter(None, commands))
