"""Background tasks do the slow work: alerts, previews and pushes.

A background task is a function without arguments that does whatever its rows say is due. The cluster
starts each in a process of its own, one of a kind at a time, so that a slow preview delays neither an
alert nor a job. Waking is only a hint: the sweep wakes a task again while its rows are due.
"""

import signal
from collections.abc import Callable
from typing import NoReturn

import psutil
from django.db import transaction
from django.utils.module_loading import import_string
from django_q.tasks import async_task

from ccbridge.core import locks, processes, spawning
from ccbridge.moved import current_name


def name_of(task: Callable[..., object]) -> str:
    return f"{task.__module__}.{task.__name__}"


def wake(task: Callable[[], None]) -> None:
    transaction.on_commit(lambda: async_task(name_of(start), name_of(task)), robust=True)


def wake_in_worker(task: Callable[[], None]) -> None:
    """Has a worker run a short task itself, which is far cheaper than starting a process."""
    async_task(name_of(run_in_worker), name_of(task))


def is_busy(task: Callable[[], None]) -> bool:
    return locks.is_held(name_of(task))


def start(name: str) -> None:
    """Runs in a worker of the cluster. It execs, since HTTP in a forked process crashes on macOS."""
    name = current_name(name)
    if lock := locks.try_lock(name, patience=0.1):
        with lock:
            keep = [lock.fileno()]
            spawning.fork_detached(
                lambda: spawning.exec_command("task", name, keep=keep), log="tasks", keep=keep
            )


def run_in_worker(name: str) -> None:
    """Runs the task unless it is running, so that it never keeps both workers from starting jobs."""
    if lock := locks.try_lock(name):
        with lock:
            import_string(name)()


def run(name: str) -> None:
    """Runs the task in this process. When the service stops, it ends with the programs that it started."""
    signal.signal(signal.SIGTERM, _stop)
    import_string(name)()


def _stop(*_signal: object) -> NoReturn:
    processes.end(psutil.Process().children(recursive=True), grace=1)
    raise SystemExit
