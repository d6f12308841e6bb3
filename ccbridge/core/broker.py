"""This django-q2 broker waits for a wake-up where the ORM broker sleeps between polls."""

import logging
import time
from datetime import UTC, datetime

from django.db import Error, connection, connections, transaction
from django.db.models import QuerySet
from django_q.brokers.orm import ORM
from django_q.conf import Conf
from django_q.models import OrmQ

from ccbridge.core import machines, wakeup_pipe
from ccbridge.core.tokens import digest
from ccbridge.core.wakeup_pipe import WakeupPipe

logger = logging.getLogger(__name__)

POLL_SECONDS = 2
"""A task whose wake-up is lost waits this long at most."""
_CHANNEL = "ccbridge_tasks"
_ALREADY_DUE = datetime(2000, 1, 1, tzinfo=UTC)
"""A task is not stamped with our time, which may be ahead of that of the machine that takes it."""


def queue_of(machine: str) -> str:
    return f"machine:{machine}" if machines.is_shared() else Conf.CLUSTER_NAME


class WakingBroker(ORM):
    _listener: "WakeupPipe | _PostgresListener | None" = None

    def __init__(self, list_key: str | None = None) -> None:
        """Gives each machine a queue of its own. The clusters share a name, so any may run a schedule."""
        super().__init__(queue_of(machines.local()) if list_key in (None, Conf.CLUSTER_NAME) else list_key)

    @staticmethod
    def get_connection(list_key: str | None = None) -> QuerySet[OrmQ]:
        """Keeps a new broker from closing its caller's connection, and so freeing its advisory locks."""
        return OrmQ.objects.all() if list_key else ORM.get_connection()

    def enqueue(self, task: str) -> int:
        # Not the ORM broker's, which would close the caller's connection and open another.
        task_id = OrmQ.objects.create(key=self.list_key, payload=task, lock=_ALREADY_DUE).pk
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute(f"NOTIFY {_channel_of(self.list_key)}")  # PostgreSQL sends it on commit.
        else:
            transaction.on_commit(lambda: wakeup_pipe.notify(_CHANNEL))
        return task_id

    def dequeue(self) -> list[tuple[int, str]] | None:
        try:
            # Listening starts before the first look, so that no wake-up falls between the two.
            self._listener = self._listener or _listen(self.list_key)
            if not (tasks := super().dequeue()):
                self._listener.wait(POLL_SECONDS)
            return tasks
        except Error as error:
            logger.warning("The task queue could not be read: %s", error)
            self._disconnect()
            time.sleep(1)
            return None

    def _disconnect(self) -> None:
        if self._listener:
            self._listener.close()
        self._listener = None
        connection.close()


def _channel_of(queue: str) -> str:
    return f"{_CHANNEL}_{digest(queue)[:16]}"


def _listen(queue: str) -> "WakeupPipe | _PostgresListener":
    return (
        _PostgresListener(_channel_of(queue)) if connection.vendor == "postgresql" else WakeupPipe(_CHANNEL)
    )


class _PostgresListener:
    """Listens on a connection of its own, since Django renews the usual one from time to time."""

    def __init__(self, channel: str) -> None:
        self._database = connections.create_connection("default")
        with self._database.cursor() as cursor:
            cursor.execute(f"LISTEN {channel}")

    def wait(self, seconds: float) -> None:
        with self._database.wrap_database_errors:
            list(self._database.connection.notifies(timeout=seconds, stop_after=1))

    def close(self) -> None:
        self._database.close()
