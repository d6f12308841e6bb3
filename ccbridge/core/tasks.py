"""Background tasks do the slow work: alerts, previews and pushes.

A background task is a function without arguments that does whatever its rows say is due. The cluster
starts each in a process of its own, one of a kind at a time, so that a slow preview delays neither an
alert nor a job. Waking is only a hint: the sweep wakes a task again while its rows are due.
"""

import multiprocessing
import signal
from collections.abc import Callable
from functools import partial, wraps
from typing import NoReturn, ParamSpec

import psutil
from django.db import transaction
from django.utils.module_loading import import_string
from django_q.tasks import async_task

from ccbridge.core import broker, locks, machines, processes, reconnecting, spawning
from ccbridge.moved import current_name

P = ParamSpec("P")


def name_of(task: Callable[..., object]) -> str:
    return f"{task.__module__}.{task.__name__}"


def enqueue(name: str, *args: object, machine: str = "") -> None:
    """After the commit, hands a task to the cluster of `machine`, or else to this machine's."""
    cluster = broker.queue_of(machine or machines.local())
    transaction.on_commit(lambda: async_task(name, *args, cluster=cluster), robust=True)


def wake(task: Callable[[], None]) -> None:
    enqueue(name_of(start), name_of(task))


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


def forked(task: Callable[P, None]) -> Callable[P, None]:
    """Makes the worker hand a task to a fork, so that a slow git delays no job. Elsewhere it just runs.

    A fork starts far sooner than a background task, but must not use HTTP. While one call is running, an
    equal one is dropped.
    """

    @wraps(task)
    def call(*args: P.args, **kwargs: P.kwargs) -> None:
        if multiprocessing.parent_process() is None:
            task(*args, **kwargs)
        elif lock := locks.try_lock("-".join([name_of(task), *map(str, args)])):
            with lock:
                spawning.fork_detached(partial(task, *args, **kwargs), log="tasks", keep=[lock.fileno()])

    return call


def run(name: str) -> None:
    """Runs the task in this process. When the service stops, it ends with the programs that it started."""
    signal.signal(signal.SIGTERM, _stop)
    reconnecting.enable()  # Or what it did as PostgreSQL restarted, such as an alert, would be done again.
    import_string(name)()


def _stop(*_signal: object) -> NoReturn:
    processes.end(psutil.Process().children(recursive=True), grace=1)
    raise SystemExit
