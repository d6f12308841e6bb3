"""These functions tell which code is on disk, since the owner may upgrade cc-bridge while it runs."""

import hashlib
import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from django.conf import settings

from ccbridge.core.paths import run_file

_PACKAGES = ("ccbridge", "jobs", "repos", "artifacts")


def on_disk() -> str:
    files = []
    for package in _PACKAGES:
        for folder, subfolders, names in os.walk(settings.PACKAGE_DIR.parent / package):
            subfolders[:] = [name for name in subfolders if name != "__pycache__"]
            for path in (f"{folder}/{name}" for name in names if name.endswith(".py")):
                with suppress(FileNotFoundError):
                    files.append((path, os.stat(path).st_mtime_ns))  # noqa: PTH116 (runs often)
    return _digest(tuple(sorted(files)))


@lru_cache(maxsize=1)
def _digest(files: tuple[tuple[str, int], ...]) -> str:
    # By content, so that switching to another branch and back needs no restart, and machines can compare.
    digest, root = hashlib.sha256(), settings.PACKAGE_DIR.parent
    for path, _ in files:
        with suppress(FileNotFoundError):
            digest.update(os.fsencode(os.path.relpath(path, root)) + Path(path).read_bytes())
    return digest.hexdigest()


def record_served() -> None:
    run_file("version").write_text(on_disk())


def forget_served() -> None:
    """Tells lingering runners that their service has gone, even while another process holds its lock."""
    run_file("version").unlink(missing_ok=True)


def served_since() -> int:
    """Returns a number that differs for each start of `serve`."""
    path = run_file("version")
    return path.stat().st_mtime_ns if path.exists() else 0


def served() -> str:
    """Returns the digest of the code that the latest `serve` started with."""
    path = run_file("version")
    return path.read_text() if path.exists() else on_disk()
