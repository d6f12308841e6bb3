"""These functions find and end processes by their identity or mark, never by a bare pid or a name."""

import time
from collections.abc import Collection, Iterable
from contextlib import suppress

import psutil

from ccbridge.core import posix_sessions

MARK = "CCBRIDGE_MARK"
"""Every process of a job has this variable, set to the job's key."""
UNREADABLE = (psutil.Error, OSError, SystemError)
"""Reading a process's environment or arguments raises these. psutil 7.2 raises the last on macOS."""
_GRACE_SECONDS = 1.5


def identity(pid: int | None = None) -> str:
    process = psutil.Process(pid)
    return f"{process.pid}:{process.create_time()}"


def by_identity(recorded: str) -> psutil.Process | None:
    with suppress(ValueError, psutil.Error):
        pid, started = recorded.split(":")
        process = psutil.Process(int(pid))
        # A clock correction can shift the start time that Linux reports.
        if abs(process.create_time() - float(started)) < 1.5:
            return process
    return None


def mark_of(process: psutil.Process, name: str = MARK) -> str | None:
    with suppress(*UNREADABLE):
        return process.environ().get(name)
    return None


def marked(mark: str) -> set[psutil.Process]:
    """Returns the processes that carry `mark` or are in one of its sessions, and their descendants."""
    found, in_sessions = set(), posix_sessions.members(mark)
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if process not in found and (process in in_sessions or mark_of(process) == mark):
                found.update([process, *process.children(recursive=True)])
    return found


def end_marked(mark: str, *, keep: Collection[psutil.Process] = ()) -> None:
    # Again and again, since a process may fork while it is being ended.
    for grace in (_GRACE_SECONDS, 0, 0, 0, 0):
        if not (doomed := _alive(marked(mark).difference(keep))):
            break
        end(doomed, grace)
    if not keep:
        posix_sessions.forget(mark)


def end_tree(pid: int) -> None:
    """Ends a child of ours that has not been waited for, and its descendants."""
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        end([root, *root.children(recursive=True)])


def end(processes: Iterable[psutil.Process], grace: float = _GRACE_SECONDS) -> None:
    """Sends TERM, which lets git remove its lock files, and KILL after `grace` seconds."""
    remaining = list(processes)
    for send, patience in ((psutil.Process.terminate, grace), (psutil.Process.kill, 1)):
        for process in remaining:
            with suppress(psutil.Error):
                send(process)
        remaining = wait_for_exit(remaining, patience)


def wait_for_exit(processes: Iterable[psutil.Process], seconds: float) -> list[psutil.Process]:
    """Returns those that are still alive after `seconds`."""
    deadline = time.monotonic() + seconds
    remaining = list(processes)
    while (remaining := _alive(remaining)) and time.monotonic() < deadline:
        time.sleep(0.02)
    return remaining


def _alive(processes: Iterable[psutil.Process]) -> list[psutil.Process]:
    # Not psutil.wait_procs, which would reap children that asyncio or Popen is waiting for.
    alive = []
    for process in processes:
        with suppress(psutil.Error):
            if process.is_running() and not _has_exited(process):
                alive.append(process)
    return alive


def _has_exited(process: psutil.Process) -> bool:
    # Linux shows a zombie once the first thread has gone, but frees its locks only with the last.
    return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
