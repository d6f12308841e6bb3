"""Starting our own detached processes, and ending processes by identity rather than by pid or name."""

import subprocess
import sys
import threading
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from socket import socket
from typing import BinaryIO

import psutil
from django.conf import settings

from ccbridge.core import paths

MARK = "CCBRIDGE_MARK"
SERVICE_MARK = "CCBRIDGE_SERVICE_OF"
"""Carried by the web server and the clusters, which end with `serve`; not by runners and chores."""
_GRACE_SECONDS = 1.5
# glibc would keep a heap for each thread, and Python the columns of every line for its tracebacks.
_LESS_MEMORY = {"MALLOC_ARENA_MAX": "1", "PYTHONNODEBUGRANGES": "1"}


def our_command(*arguments: str) -> list[str]:
    # -P keeps the current folder off the import path: it could be a job's clone of cc-bridge.
    return [sys.executable, "-P", "-m", "ccbridge", *arguments]


def our_environment(**extra: str) -> dict[str, str]:
    environment = {**settings.SERVICE_ENVIRONMENT, "PYTHONPATH": str(settings.PACKAGE_DIR.parent)}
    for name in ("Q_CLUSTER_NAME", SERVICE_MARK):
        environment.pop(name, None)
    return {**environment, **extra}


def spawn(
    *arguments: str, log: str, inherit: Iterable[BinaryIO | socket] = (), env: Mapping[str, str] = {}
) -> subprocess.Popen[bytes]:
    """Starts a `ccbridge` command in a session of its own. A lock that it inherits is held with no gap."""
    with paths.log_file(log).open("ab") as output:
        child = subprocess.Popen(
            our_command(*arguments),
            cwd=paths.data_folder(),
            env=our_environment(**_LESS_MEMORY, **env),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            pass_fds=[each.fileno() for each in inherit],
        )
    threading.Thread(target=child.wait, daemon=True).start()
    return child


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
    with suppress(psutil.Error, OSError):
        return process.environ().get(name)
    return None


def marked(mark: str) -> set[psutil.Process]:
    """The processes that carry `mark` in their environment, and their descendants."""
    found = set()
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if process not in found and mark_of(process) == mark:
                found.update([process, *process.children(recursive=True)])
    return found


def end_marked(mark: str, *, keep: Collection[psutil.Process] = ()) -> None:
    # Again and again, since a process may fork while it is being ended.
    for grace in (_GRACE_SECONDS, 0, 0, 0, 0):
        if not (doomed := _alive(marked(mark).difference(keep))):
            return
        end(doomed, grace)


def end_tree(pid: int) -> None:
    """Ends a child of ours that has not been waited for, and its descendants."""
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        end([root, *root.children(recursive=True)])


def end(processes: Iterable[psutil.Process], grace: float = _GRACE_SECONDS) -> None:
    """TERM first, which lets git remove its lock files; KILL after `grace` seconds."""
    remaining = list(processes)
    for send, patience in ((psutil.Process.terminate, grace), (psutil.Process.kill, 1)):
        for process in remaining:
            with suppress(psutil.Error):
                send(process)
        deadline = time.monotonic() + patience
        while (remaining := _alive(remaining)) and time.monotonic() < deadline:
            time.sleep(0.02)


def _alive(processes: Iterable[psutil.Process]) -> list[psutil.Process]:
    # Not psutil.wait_procs, which would reap children that asyncio or Popen is waiting for.
    alive = []
    for process in processes:
        with suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
    return alive
