"""Checks whether the database schema is current, and migrates a new database."""

from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from ccbridge.core import locks, paths
from ccbridge.core.errors import Refusal


def is_new() -> bool:
    """Says whether the database has no tables yet, or its first migration was interrupted."""
    return paths.run_file("first-migration").exists() or not connection.introspection.table_names()


def is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def require_current() -> None:
    """Sets up a new database. An existing one is left to `serve`, which backs it up first."""
    with locks.locked("migrate"):
        if is_new():
            paths.run_file("first-migration").touch()
            migrate()
            paths.run_file("first-migration").unlink()
        elif is_behind():
            raise Refusal(
                "migration_needed",
                "The database is from an earlier version; run `ccbridge serve` to upgrade it.",
            )


def migrate() -> None:
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
