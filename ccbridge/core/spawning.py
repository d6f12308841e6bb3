"""These functions start cc-bridge's own processes, by fork or by exec."""

import logging
import os
import signal
import sys
from collections.abc import Callable, Collection
from typing import NoReturn

from django.conf import settings
from django.db import connections

from ccbridge.core import paths

logger = logging.getLogger(__name__)

SERVICE_MARK = "CCBRIDGE_SERVICE_OF"
"""Every process of the service has this variable, set to the data folder. Forked runners inherit it."""
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# glibc would keep a heap for each thread, and Python the columns of every line for its tracebacks.
_LESS_MEMORY = {"MALLOC_ARENA_MAX": "1", "PYTHONNODEBUGRANGES": "1"}


def our_command(*arguments: str) -> list[str]:
    # -P keeps the current folder off the import path: it could be a job's clone of cc-bridge.
    return [sys.executable, "-P", "-m", "ccbridge", *arguments]


def our_environment() -> dict[str, str]:
    environment = {**settings.SERVICE_ENVIRONMENT, "PYTHONPATH": str(settings.PACKAGE_DIR.parent)}
    environment.pop("Q_CLUSTER_NAME", None)
    return environment


def exec_command(*arguments: str, keep: Collection[int] = ()) -> NoReturn:
    """Replaces this process with a `ccbridge` command of the service, which inherits the files in `keep`."""
    for descriptor in keep:
        os.set_inheritable(descriptor, True)
    os.chdir(paths.data_folder())
    environment = {**our_environment(), **_LESS_MEMORY, SERVICE_MARK: str(paths.data_folder())}
    os.execve(sys.executable, our_command(*arguments), environment)


def fork(function: Callable[[], object], *, log: str = "", keep: Collection[int] = ()) -> int:
    """Runs `function` in a child with a session of its own, and returns its pid.

    The child has no database connection, and of the open files only those in `keep`. A lock among them is
    held with no gap. Its output goes to the log named `log`, or else where ours goes.
    """

    def in_child() -> None:
        _isolate(log, keep)
        function()

    connections.close_all()
    return _fork(in_child)


def fork_detached(function: Callable[[], object], *, log: str, keep: Collection[int] = ()) -> None:
    """Forks twice, so that the process is nobody's child and need not be waited for."""
    connections.close_all()
    os.waitpid(_fork(lambda: fork(function, log=log, keep=keep)), 0)


def _fork(function: Callable[[], object]) -> int:
    if pid := os.fork():
        return pid
    try:
        function()
    except BaseException:
        logger.exception("Process %s has crashed.", os.getpid())
        os._exit(1)
    os._exit(0)  # Returning would run the parent's code, and tearing Python down is slow.


def _isolate(log: str, keep: Collection[int]) -> None:
    os.setsid()
    for number in STOP_SIGNALS:  # A django-q2 worker ignores SIGINT, and its descendants would too.
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    inherited = {int(name) for name in os.listdir("/dev/fd")} - {1, 2, *keep}  # noqa: PTH208
    null = os.open(os.devnull, os.O_RDWR)
    # Not closed: the parent's objects still hold these numbers, and could close a file that reused one.
    for descriptor in inherited - {null}:
        os.dup2(null, descriptor, inheritable=descriptor == 0)
    if log:
        with paths.log_file(log).open("ab") as output:
            os.dup2(output.fileno(), 1)
            os.dup2(output.fileno(), 2)
