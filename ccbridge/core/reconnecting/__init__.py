"""A runner waits for PostgreSQL to come back, and repeats what the restart cut off. A request is refused.

Nothing here has any effect on SQLite, and nothing waits in a thread that has not called `enable`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, Error, InterfaceError, OperationalError, connections, transaction
from django.utils.translation import gettext as _

from ccbridge.core import machines
from ccbridge.core.errors import Refusal

P = ParamSpec("P")
T = TypeVar("T")

keep_waiting: ContextVar[Callable[[], bool]] = ContextVar("keep_waiting", default=lambda: True)


class GaveUpWaiting(Exception):
    """The database is down, and the condition given to `only_while` has ceased to hold."""


def enable() -> None:
    """Gives this thread a connection that outlasts a restart of the server."""
    plain = connections[DEFAULT_DB_ALIAS]
    if plain.vendor == "postgresql":
        from ccbridge.core.reconnecting.postgres import ReconnectingConnection

        plain.close()
        connections[DEFAULT_DB_ALIAS] = ReconnectingConnection(plain.settings_dict)


@contextmanager
def only_while(condition: Callable[[], bool]) -> Iterator[None]:
    """Makes a wait for the database raise GaveUpWaiting once `condition` is false."""
    token = keep_waiting.set(condition)
    try:
        yield
    finally:
        keep_waiting.reset(token)


def is_disconnect(error: Error) -> bool:
    if (code := getattr(error.__cause__, "sqlstate", None)) is None:  # The client's own errors have none.
        return isinstance(error, OperationalError | InterfaceError)
    # These are a broken connection, a server that shuts down, and a transaction that we slept through.
    return code.startswith(("08", "57P", "25P03"))


def outage(error: BaseException | None) -> Refusal | None:
    """Returns the refusal for a request that `error` cut off, if its cause is that PostgreSQL is away."""
    if not (machines.is_shared() and isinstance(error, Error) and is_disconnect(error)):
        return None
    detail = _("The database does not answer; try again in a moment, and check PostgreSQL if this lasts.")
    return Refusal("database_away", detail, status=503)


def retried(function: Callable[P, T]) -> Callable[P, T]:
    """Calls a function again if the connection is lost. It must be safe to repeat, even after its commit."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        while _may_retry():
            try:
                return function(*args, **kwargs)
            except Error as error:
                if not is_disconnect(error):
                    raise
        return function(*args, **kwargs)

    return call


def atomic(function: Callable[P, T]) -> Callable[P, T]:
    """Works like `transaction.atomic`, and commits exactly once even if the connection is lost."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        if not _may_retry():
            return transaction.atomic(savepoint=False)(function)(*args, **kwargs)
        database: Any = connections[DEFAULT_DB_ALIAS]
        while True:
            transaction_id = None
            try:
                with transaction.atomic():
                    result = function(*args, **kwargs)
                    transaction_id = database.transaction_id()
                return result
            except Error as error:
                if not is_disconnect(error):
                    raise
                if transaction_id and database.has_committed(transaction_id):
                    return result

    return call


def _may_retry() -> bool:
    """Says whether a retry can work here. Part of a transaction cannot be repeated without the rest."""
    database = connections[DEFAULT_DB_ALIAS]
    return getattr(database, "reconnects", False) and not database.in_atomic_block
