"""This module refuses a landing that the checkout's disk has no room for."""

import os
import shutil
from pathlib import Path, PurePosixPath

from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from repos.git.changes import ABSENT, SUBMODULE, Change
from repos.git.command import Git

_BLOCK_BYTES = 4096
_SPARE_BYTES = 64 * 1024


def require_space(checkout: Git, changes: list[Change]) -> None:
    """Counts nothing as freed by the files that go, since a clone or a snapshot may still hold them."""
    written = [each for each in changes if each.new_mode not in (ABSENT, SUBMODULE)]
    ids = "".join(f"{each.new_sha}\n" for each in written).encode()
    sizes = checkout.run("cat-file", "--batch-check=%(objectsize)", stdin=ids).text.split()
    entries = len(written) + len({folder for each in written for folder in PurePosixPath(each.name).parents})
    index = checkout.path / checkout.run("rev-parse", "--git-path", "index").text
    needed = sum(int(size) for size in sizes if size.isdigit()) + entries * _BLOCK_BYTES + _SPARE_BYTES
    needed += index.stat().st_size if index.exists() else 0
    disk = os.statvfs(checkout.path)
    if shutil.disk_usage(checkout.path).free < needed or (disk.f_files and disk.f_favail < entries):
        raise disk_full(checkout.path)


def disk_full(path: Path) -> Refusal:
    detail = _("The disk that holds %(path)s is too full for this; free some space and try again.")
    return Refusal("disk_full", detail % {"path": path})
