"""This module holds what bubblewrap and Safehouse have in common."""

import hashlib
import os
import shutil
from abc import ABC, abstractmethod
from pathlib import Path

from ccbridge.core.errors import Refusal
from repos.launcher import inherited_environment
from repos.sandbox.grants import Grants
from repos.settings import RepoSettings


class Backend(ABC):
    name: str
    can_mount: bool
    """It is true if a job can be shown one path in the place of another, and a /tmp of its own."""

    def __init__(self, folder: Path, settings: RepoSettings | None = None) -> None:
        self.folder = folder
        """It holds the backend's own files. No job may write here."""
        self.settings = settings

    @abstractmethod
    def prefix(self, grants: Grants, cwd: Path) -> list[str]:
        """Returns the words to put before a command."""

    @abstractmethod
    def describe(self, grants: Grants) -> str:
        """Describes what the backend adds to the grants. It makes nothing outside `folder`."""

    @abstractmethod
    def fix_for(self, output: str) -> str:
        """Returns advice for a sandbox that printed `output` and did not start."""


def find_program(name: str, fix: str) -> str:
    if found := shutil.which(name, path=inherited_environment().get("PATH")):
        return str(Path(found).absolute())
    raise Refusal("sandbox", fix)


def digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]
