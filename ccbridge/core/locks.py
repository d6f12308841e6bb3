"""The kernel frees a file lock when its holder dies, so a held lock proves a live process."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from django.db import Error, connection

from ccbridge.core import machines
from ccbridge.core.paths import run_file

SERVE = "serve"


def _open(name: str) -> BinaryIO:
    return run_file(f"{name}.lock").open("ab")


@contextmanager
def locked(name: str) -> Iterator[BinaryIO]:
    """Waits for the lock, which is not re-entrant."""
    with _open(name) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file


@contextmanager
def locked_once(name: str) -> Iterator[None]:
    """Waits for a lock whose name will seldom be used again, and removes its file afterwards."""
    while True:
        with _open(name) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if os.fstat(file.fileno()).st_nlink:  # Or the holder before us has removed this file.
                try:
                    yield
                finally:
                    run_file(f"{name}.lock").unlink(missing_ok=True)
                return


@contextmanager
def locked_everywhere(name: str) -> Iterator[None]:
    """Waits for a lock that binds the other machines too. It ends with its holder's connection."""
    with locked_once(name):
        if not machines.is_shared():
            yield
            return
        _advisory("lock", name)
        try:
            yield
        finally:
            with suppress(Error):  # It has gone with the connection.
                _advisory("unlock", name)


def _advisory(action: str, name: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT pg_advisory_{action}(hashtextextended(%s, 0))", [name])


def try_lock(name: str, patience: float = 0) -> BinaryIO | None:
    """Returns the lock if it is free. It is held until it is closed here and in every child that has it."""
    file = _open(name)
    deadline = time.monotonic() + patience
    while True:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return file
        except BlockingIOError:
            if time.monotonic() >= deadline:
                file.close()
                return None
            time.sleep(0.01)


def is_held(name: str) -> bool:
    with _open(name) as file:
        try:
            # Shared, so that two onlookers do not mistake each other for the holder.
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
