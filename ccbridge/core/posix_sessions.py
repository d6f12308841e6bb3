"""These functions remember the POSIX sessions that a job has started.

macOS hides the environment of Apple's own programs, so an orphaned shell shows no mark there. It does keep
its session. A record is an empty file named for the session's id, which a shell can make with no program.
"""

import os
import shlex
import shutil
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

from ccbridge.core import paths

_PREFIX = "sessions-"
_LINK = "sandbox"
_START_SECONDS = 60
"""A session is recorded within this long of its start."""
_CLOCK_SLACK_SECONDS = 1.5


def folder_of(mark: str) -> Path:
    return paths.data_folder() / "run" / f"{_PREFIX}{mark}"


def recorded_marks() -> set[str]:
    return {folder.name.removeprefix(_PREFIX) for folder in paths.folder("run").glob(f"{_PREFIX}*")}


def open_records(mark: str, written_in: Path | None = None) -> None:
    """Makes the folder. A sandboxed shell cannot write there, so it has `written_in`, which is read too."""
    (folder := folder_of(mark)).mkdir(parents=True, exist_ok=True)
    if written_in and written_in != folder:
        written_in.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            (folder / _LINK).symlink_to(written_in)


def record(mark: str, leader: int) -> None:
    with suppress(OSError):  # On a full disk, the mark still finds most.
        open_records(mark)
        (folder_of(mark) / str(leader)).touch()


def recording_command(folder: Path) -> str:
    """Returns a line with which a shell records the session that it leads, once `open_records` has run."""
    return f"{{ : >| {shlex.quote(str(folder))}/$$; }} 2>/dev/null"


def members(mark: str) -> set[psutil.Process]:
    """Returns the processes in the recorded sessions, and forgets the sessions that have ended.

    The id of one that has ended may be given to any other, so call this after each command.
    """
    folder = folder_of(mark)
    if not (records := [*folder.glob("[0-9]*"), *(folder / _LINK).glob("[0-9]*")]):
        return set()
    sessions, found = _all_sessions(), set()
    for file in records:
        with suppress(OSError):
            if living := _started_with(file, sessions.get(file.name, [])):
                found.update(living)
            else:
                file.unlink()
    return found


def forget(mark: str) -> None:
    shutil.rmtree(folder_of(mark), ignore_errors=True)


def _all_sessions() -> dict[str, list[int]]:
    sessions = defaultdict(list)
    for pid in psutil.pids():
        with suppress(OSError):
            sessions[str(os.getsid(pid))].append(pid)
    sessions.pop(str(os.getsid(0)), None)
    return sessions


def _started_with(file: Path, pids: list[int]) -> list[psutil.Process]:
    """Returns the session's processes, unless it is older or newer than the one that was recorded."""
    started = {}
    for pid in pids:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            started[process] = process.create_time()
    if not started or (recorded_at := file.lstat().st_ctime) < psutil.boot_time():
        return []
    leader_at = next((at for process, at in started.items() if str(process.pid) == file.name), 0)
    is_older = min(started.values()) < recorded_at - _START_SECONDS
    return [] if is_older or leader_at > recorded_at + _CLOCK_SLACK_SECONDS else list(started)
