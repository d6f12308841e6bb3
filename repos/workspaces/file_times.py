"""This module tells whether files were created while a job ran, which git cannot for ignored ones."""

import os
import subprocess
import sys
from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path

_MOST_FILES = 2000


def created_during(path: Path, periods: Sequence[Sequence[float]]) -> bool:
    """Tells whether `path` and all in it date from the periods. It is False if the disk does not say."""
    inner = path.rglob("*") if path.is_dir() and not path.is_symlink() else ()
    files = list(islice(chain([path], inner), _MOST_FILES + 1))
    try:
        # A copy that keeps its original's date is new on the disk, yet was not made here.
        times = [*_creation_times(files), *(os.lstat(file).st_mtime for file in files)]
    except (OSError, ValueError, subprocess.SubprocessError):
        return False
    in_time = (any(start <= time <= end for start, end in periods) for time in times)
    return len(files) <= _MOST_FILES and all(in_time)


def _creation_times(files: list[Path]) -> list[float]:
    if sys.platform == "darwin":
        return [os.lstat(file).st_birthtime for file in files]
    # Python does not offer Linux's statx.
    command = ["stat", "--format=%.9W", "--", *map(str, files)]
    done = subprocess.run(command, env={"PATH": os.defpath}, capture_output=True, check=True, timeout=10)
    return [float(line) for line in done.stdout.split()]
