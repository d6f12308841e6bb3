"""Defines the base class of all `ccbridge` commands."""

from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError, OperationalError

from ccbridge.core import address, schema
from ccbridge.core.errors import Refusal
from ccbridge.core.machines import registry


class BridgeCommand(BaseCommand):
    """Sets up a new database if needed, and turns a refusal into a one-sentence error."""

    requires_system_checks = []
    needs_database = True

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            if self.needs_database:
                schema.require_current()
                address.adopt_served()
                registry.require_welcome()
            return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(refusal.detail) from None
        except OperationalError as error:
            cause = " ".join(str(error).split())
            raise CommandError(f"The database cannot be used ({cause}); check it and try again.") from None
        except DatabaseError as error:
            if type(error) is not DatabaseError:  # SQLite's word for damage; its subclasses are our bugs.
                raise
            raise CommandError(f"The database is damaged ({error}); run `ccbridge restore FILE`.") from None

    def say(self, line: str) -> None:
        """Prints a line at once, even when the output is a pipe."""
        self.stdout.write(line)
        self.stdout.flush()
