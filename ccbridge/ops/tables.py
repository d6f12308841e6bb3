"""Copies the rows of a SQLite file into the same tables of PostgreSQL.

Values pass as SQLite stores them, which PostgreSQL reads as text. No model is built, so none can set a
time, hash a secret again or turn a JSON null into no value.
"""

import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.db import DataError, connection
from django.db.backends.utils import CursorWrapper

from ccbridge.core.errors import Refusal
from ccbridge.core.text import shorten

_BATCH_CHARACTERS = 2_000_000


class Source:
    """Reads a SQLite file."""

    def __init__(self, file: Path) -> None:
        self.database = sqlite3.connect(file)
        # They are read first, since a migration that rebuilds a table forgets the ids of its deleted rows.
        has_ids = self.database.execute(
            "SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'"
        ).fetchall()
        self.last_ids = dict(
            self.database.execute("SELECT name, seq FROM sqlite_sequence") if has_ids else ()
        )

    def close(self) -> None:
        self.database.close()

    def tables(self) -> set[str]:
        """Returns the tables that hold data, which leaves out SQLite's own and its search indexes."""
        found = dict(self.database.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'"))
        indexes = [name for name, sql in found.items() if sql.startswith("CREATE VIRTUAL")]
        return {name for name in found if not name.startswith(("sqlite_", *indexes))}


def copy_tables(source: Source) -> dict[str, int]:
    """Replaces the rows of every table within the caller's transaction, and returns their checked counts."""
    tables = connection.introspection.table_names()
    every_table = ", ".join(map(_quoted, tables))
    with connection.cursor() as cursor:
        connection.check_constraints()  # A table with checks still pending cannot be emptied.
        cursor.execute(f"TRUNCATE {every_table}")
        for table in tables:
            _copy_rows(source, cursor, table)
            _continue_ids(source, cursor, table)
        connection.check_constraints()
        cursor.execute(f"ANALYZE {every_table}")
        return {table: _checked_count(source, cursor, table) for table in tables}


def _copy_rows(source: Source, cursor: CursorWrapper, table: str) -> None:
    described = connection.introspection.get_table_description(cursor, table)
    # Backticks, since SQLite takes a missing "column" for a string.
    names = ", ".join(f"`{column.name}`" for column in described)
    columns = ", ".join(_quoted(column.name) for column in described)
    for batch in _batches(source.database.execute(f"SELECT {names} FROM {_quoted(table)}")):
        try:
            with (
                connection.wrap_database_errors,
                cursor.copy(f"COPY {_quoted(table)} ({columns}) FROM STDIN") as copy,
            ):
                for row in batch:
                    copy.write_row(row)
        except DataError as error:
            cause = shorten(" ".join(str(error).split()), 300)
            detail = f"Nothing was moved: PostgreSQL cannot hold a value in {table} ({cause}); correct it."
            raise Refusal("database", detail) from None


def _batches(rows: sqlite3.Cursor) -> Iterator[list[tuple[Any, ...]]]:
    """Splits the rows by size, since libpq would buffer all that a slow server has not yet taken."""
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(50 + len(value) if isinstance(value, str | bytes) else 50 for value in row)
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    yield batch


def _continue_ids(source: Source, cursor: CursorWrapper, table: str) -> None:
    """Goes on after the last id ever given, since a deleted job's id may still name a branch."""
    for sequence in connection.introspection.get_sequences(cursor, table):
        after_last = f"GREATEST(MAX({_quoted(sequence['column'])}), %s) + 1"
        cursor.execute(
            f"SELECT setval(%s, {after_last}, false) FROM {_quoted(table)}",
            [_quoted(sequence["name"]), source.last_ids.get(table, 0)],
        )


def _checked_count(source: Source, cursor: CursorWrapper, table: str) -> int:
    cursor.execute(query := f"SELECT COUNT(*) FROM {_quoted(table)}")
    (arrived,), (expected,) = cursor.fetchone(), source.database.execute(query).fetchone()
    if arrived != expected:
        detail = (
            f"Nothing was moved: {table} has {expected} rows, but {arrived} arrived; check the server's log."
        )
        raise Refusal("database", detail)
    return arrived


def _quoted(name: str) -> str:
    return connection.ops.quote_name(name)
