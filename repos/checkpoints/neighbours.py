"""This module lets Runs that share a folder read each other's call logs, even after one has ended."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from repos.checkpoints.calls import CallTimes, is_being_written
from repos.checkpoints.store import read_json, root

START, CALLS, NEIGHBOURS = "start.json", "calls", "neighbours"


class Neighbour(NamedTuple):
    roots: list[str]
    calls: CallTimes

    def covers(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self.roots))


def exchange_logs(folder: Path) -> None:
    """Links a Run's call log and those of the running jobs, in any repo, that share a folder with it.

    The Run's own log must be open first, so that of two that start together at least one sees the other.
    """
    for log in root().glob(f"*/jobs/*/{CALLS}"):
        with suppress(FileNotFoundError):  # That Run has just ended.
            if log.parent != folder and is_being_written(log) and _overlap(folder, log.parent):
                _link(log.parent, folder)
                _link(folder, log.parent)


def read_neighbours(folder: Path) -> list[Neighbour]:
    starts = {path.parent: read_json(path, None) for path in folder.glob(f"{NEIGHBOURS}/*/{START}")}
    return [
        Neighbour(each["roots"], CallTimes(at / CALLS, each["at"])) for at, each in starts.items() if each
    ]


def _overlap(one: Path, other: Path) -> bool:
    ours, theirs = (read_json(folder / START, {}).get("roots", []) for folder in (one, other))
    return any(Path(a).is_relative_to(b) or Path(b).is_relative_to(a) for a in ours for b in theirs)


def _link(source: Path, reader: Path) -> None:
    target = reader / NEIGHBOURS / str((source / CALLS).stat().st_ino)
    for folder in (target.parent, target):
        folder.mkdir(exist_ok=True)
    for name in (CALLS, START):
        with suppress(FileExistsError):
            os.link(source / name, target / name)
