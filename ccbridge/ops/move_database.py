"""Moves everything from SQLite to an empty PostgreSQL database."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection, connections, transaction
from django.db.utils import ConnectionHandler
from django_q.conf import Conf
from django_q.models import OrmQ

from ccbridge.core import broker, machines, paths, schema
from ccbridge.core.actors import CONFIGURE, Actor
from ccbridge.core.errors import Refusal, invalid
from ccbridge.core.machines import registry
from ccbridge.core.text import listing
from ccbridge.ops.backup import applied_migrations, errors_as_refusal, is_from_later_version
from ccbridge.ops.databases import SQLite
from ccbridge.ops.stopping import service_stopped
from ccbridge.ops.tables import Source, copy_tables
from ccbridge.settings import environment
from jobs.services.search import update_index

_VARIABLE = "CCBRIDGE_DATABASE_URL"


def move_database(*, url: str, by: Actor) -> list[str]:
    """Fills the database at `url` in one transaction, and returns lines for the owner.

    The old file is only ever read as bytes, since SQLite writes to a file even to open and close it.
    """
    by.require(CONFIGURE)
    target, old = _postgresql_at(url := url.strip()), _sqlite_in_use()
    with (
        service_stopped(then="move the database"),
        errors_as_refusal("Nothing was moved"),
        tempfile.TemporaryDirectory(dir=paths.folder("backups"), prefix=".draft-") as draft,
    ):
        with _as_default(target):
            _require_empty()
        state = _state_of(old)
        old.save_current(Path(draft))
        with closing(source := Source(copy := Path(draft, old.path.name))):
            with _as_default({**connection.settings_dict, "NAME": copy}):
                _upgrade(old.path)
            with _as_default(target), transaction.atomic():
                counts = _fill_from(source)
                if _state_of(old) != state:
                    raise Refusal("busy", f"Nothing was moved, since {old.path} is in use; try again.")
            foreign = sorted(source.tables() - counts.keys())
    return [
        f"Moved {sum(counts.values())} rows in {len(counts)} tables, and the count of each table agrees.",
        *([f"Left out tables that are not cc-bridge's: {listing(foreign)}."] if foreign else []),
        f"The repos and jobs belong to this machine, {machines.local()}. {old.path} is as it was.",
        f"Put this line in {paths.data_folder() / '.env'}, then start cc-bridge:",
        f"{_VARIABLE}={url}",
    ]


def _postgresql_at(url: str) -> dict[str, Any]:
    try:
        config = environment.database_at(url)
    except ImproperlyConfigured:
        config = {}
    if not (config.get("ENGINE", "").endswith("postgresql") and config["NAME"]):
        raise invalid("Give the address of a PostgreSQL database, like postgres://user:password@host/name.")
    return config


def _sqlite_in_use() -> SQLite:
    if machines.is_shared():
        raise invalid(
            f"cc-bridge is set to PostgreSQL already; to move from SQLite, first unset {_VARIABLE}."
        )
    if not (old := SQLite()).path.is_file():
        raise invalid(f"There is no {old.path} to move; check CCBRIDGE_HOME, or just set {_VARIABLE}.")
    return old


@contextmanager
def _as_default(config: dict[str, Any]) -> Iterator[None]:
    """Points all code at another database, also migrations that name none."""
    usual = connections[DEFAULT_DB_ALIAS]
    connections[DEFAULT_DB_ALIAS] = ConnectionHandler({DEFAULT_DB_ALIAS: config})[DEFAULT_DB_ALIAS]
    try:
        yield
    finally:
        connection.close()
        connections[DEFAULT_DB_ALIAS] = usual


def _require_empty() -> None:
    try:
        tables = connection.introspection.table_names(include_views=True)
    except DatabaseError as error:
        cause = " ".join(str(error).split())
        raise Refusal("database", f"That database cannot be used ({cause}); check the address.") from None
    if tables:
        raise Refusal("not_empty", f"That database is not empty ({listing(tables, 3)}); make a new one.")


def _state_of(database: SQLite) -> list[tuple[int, int]]:
    """Returns a value that changes when another command writes to the database."""
    found = (file.stat() for file in database.files[:2] if file.exists())
    return [(each.st_size, each.st_mtime_ns) for each in found if each.st_size]


def _upgrade(original: Path) -> None:
    """Does to the copy what `serve` would: it gets today's tables, and its rows become this machine's."""
    if is_from_later_version(applied_migrations()):
        raise invalid(f"{original} is from a later version of cc-bridge; upgrade first, then move it.")
    schema.migrate()
    update_index()
    registry.join()


def _fill_from(source: Source) -> dict[str, int]:
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")  # SQLite may be slow to count.
    schema.migrate()
    counts = copy_tables(source)
    OrmQ.objects.filter(key=Conf.CLUSTER_NAME).update(key=broker.queue_of(machines.local()))
    return counts
