"""Checks that cc-bridge itself lies where macOS lets a background service read it."""

import sys
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings

from ccbridge.core import paths
from ccbridge.ops.doctor.findings import Finding, warn

_PROTECTED = ("Documents", "Desktop", "Downloads", "Library/Mobile Documents", "Library/CloudStorage")


def check_location() -> Iterator[Finding]:
    if sys.platform != "darwin":
        return
    places = {settings.PACKAGE_DIR.parent: "cc-bridge", paths.data_folder(): "The data folder"}
    for path, name in places.items():
        if protected := _protected_folder(path):
            yield warn(
                "location",
                f"{name} ({path}) is in {protected}, which macOS closes to a service under launchd, so it may"
                " not start. Move it out of there, and run `ccbridge install_service` again.",
            )


def _protected_folder(path: Path) -> Path | None:
    # A Mac's disk ignores letter case.
    place = Path(str(path.resolve()).casefold())
    folders = [*(Path.home() / name for name in _PROTECTED), Path("/Volumes")]
    return next((each for each in folders if place.is_relative_to(str(each.resolve()).casefold())), None)
