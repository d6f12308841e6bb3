"""This PostgreSQL connection waits for its server, and repeats a statement outside a transaction."""

import logging
import time
from collections.abc import Callable
from typing import Any

from django.db import DataError, Error
from django.db.backends.postgresql.base import DatabaseWrapper

from ccbridge.core.reconnecting import GaveUpWaiting, is_disconnect, keep_waiting

logger = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.5


class ReconnectingConnection(DatabaseWrapper):
    reconnects = True

    def __init__(self, settings_dict: dict[str, Any]) -> None:
        super().__init__(settings_dict)
        self.execute_wrappers.append(self._execute_until_answered)

    def connect(self) -> None:
        has_warned = False
        while True:
            try:
                return super().connect()
            except self.Database.OperationalError as error:
                self.close()  # It may have been opened, and lost while Django set it up.
                if not keep_waiting.get()():
                    raise GaveUpWaiting from error
                if not has_warned:
                    logger.warning("Waiting for the database: %s", error)
                has_warned = True
                time.sleep(_PAUSE_SECONDS)

    def set_autocommit(self, autocommit: bool, *args: Any, **kwargs: Any) -> None:
        if not autocommit:  # A transaction begins. This statement replaces a connection that died while idle.
            self._value_of("SELECT 1")
        super().set_autocommit(autocommit, *args, **kwargs)

    def transaction_id(self) -> str | None:
        """Returns the id of the open transaction, or None if it has written nothing."""
        return self._value_of("SELECT txid_current_if_assigned()::text")

    def has_committed(self, transaction_id: str) -> bool:
        """Asks the server what became of a transaction whose COMMIT got no answer."""
        try:
            while (status := self._value_of("SELECT txid_status(%s)", transaction_id)) == "in progress":
                time.sleep(_PAUSE_SECONDS)
        except DataError:  # The server crashed before it had stored any of it.
            return False
        return status == "committed"

    def _value_of(self, sql: str, *params: str) -> Any:
        with self.cursor() as cursor:
            cursor.execute(sql, params)
            return cursor.fetchone()[0]

    def _execute_until_answered(
        self, execute: Callable[..., Any], sql: str, params: Any, many: bool, context: dict[str, Any]
    ) -> Any:
        while True:
            try:
                return execute(sql, params, many, context)
            except Error as error:
                if self.in_atomic_block or not is_disconnect(error):
                    raise
            self.close()
            self.ensure_connection()
            context["cursor"].cursor = self.create_cursor()
