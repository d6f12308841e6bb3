"""Checks whether the database schema is current, and migrates a new database."""

from functools import cache

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

from ccbridge.core import locks, machines, paths
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _

_OUR_APPS = {
    "core": "ccbridge/core",
    "web": "ccbridge/web",
    "jobs": "jobs",
    "artifacts": "artifacts",
    "repos": "repos",
}


def is_new() -> bool:
    """Says whether the database has no tables yet, or its first migration was interrupted."""
    return paths.run_file("first-migration").exists() or not connection.introspection.table_names()


def is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def newer_version_advice() -> str:
    """Returns what to do if another machine has applied a migration that this code lacks, or else ""."""
    if not machines.is_shared():
        return ""
    applied = MigrationRecorder.Migration.objects.filter(app__in=_OUR_APPS).values_list("app", "name")
    if _known_migrations().issuperset(applied):
        return ""
    return _("Another machine has upgraded the database. Update cc-bridge on this one, and restart it.")


@cache
def _known_migrations() -> frozenset[tuple[str, str]]:
    root = settings.PACKAGE_DIR.parent
    return frozenset(
        (app, file.stem)
        for app, folder in _OUR_APPS.items()
        for file in root.glob(f"{folder}/migrations/*.py")
    )


def require_current() -> None:
    """Sets up a new database. An existing one is left to `serve`, which backs it up first."""
    with locks.locked_everywhere("migrate"):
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
