"""Background work: notifications, previews and pushes.

A chore is a function without arguments that does whatever its rows say is due. Each runs in a process
of its own, one of a kind at a time, so a slow preview never delays an alert. Waking is only a hint:
the sweep wakes a chore again while its rows are due.
"""

from collections.abc import Callable

from django.db import transaction
from django_q.tasks import async_task

from ccbridge.core import locks, processes


def _name(chore: Callable[[], None]) -> str:
    return f"{chore.__module__}.{chore.__name__}"


def wake(chore: Callable[[], None]) -> None:
    name = _name(chore)
    transaction.on_commit(lambda: async_task("ccbridge.core.tasks.start", name), robust=True)


def is_busy(chore: Callable[[], None]) -> bool:
    return locks.is_held(_name(chore))


def start(name: str) -> None:
    """The task of the `default` cluster. It only execs: HTTP in a forked worker crashes on macOS."""
    if lock := locks.try_lock(name, patience=0.1):
        with lock:
            processes.spawn("chore", name, log="chores", inherit=[lock])
