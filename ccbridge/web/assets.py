"""Static files are served straight from the apps, with no build or collect step."""

from pathlib import Path

from django.contrib.staticfiles import finders
from django.contrib.staticfiles.storage import StaticFilesStorage


class VersionedStorage(StaticFilesStorage):
    """Puts a file's time in its address, so that a phone keeps it until an upgrade changes it."""

    def url(self, name: str | None) -> str:
        found = finders.find(name) if name else None
        version = f"?v={int(Path(found).stat().st_mtime):x}" if found else ""
        return super().url(name) + version
