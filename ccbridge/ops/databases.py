"""Dumps and loads the whole database, whatever its schema."""

import os
import shutil
import sqlite3
import subprocess
from abc import ABC, abstractmethod
from contextlib import closing
from pathlib import Path

from django.db import connection
from django.db.backends.postgresql.client import DatabaseClient

from ccbridge.core.errors import Refusal
from ccbridge.core.text import tail


class Database(ABC):
    title: str
    file_name: str

    @abstractmethod
    def dump(self, copy: Path) -> None:
        """Writes a consistent snapshot to `copy`, while other processes go on writing."""

    @abstractmethod
    def save_current(self, folder: Path) -> None:
        """Saves the present content before `load`, damaged or not."""

    @abstractmethod
    def load(self, copy: Path) -> None:
        """Replaces the database with `copy` atomically."""


class SQLite(Database):
    title = "SQLite"
    file_name = "db.sqlite3"

    def __init__(self) -> None:
        self.path = Path(connection.settings_dict["NAME"])
        self.files = [Path(f"{self.path}{ending}") for ending in ("", "-wal", "-shm")]

    def dump(self, copy: Path) -> None:
        _copy_sqlite(self.path, copy)
        with closing(sqlite3.connect(copy)) as copied:
            copied.execute("PRAGMA journal_mode=DELETE")
            if copied.execute("PRAGMA quick_check").fetchone() != ("ok",):
                raise Refusal("damaged", "The database is damaged; restore an earlier backup.")

    def save_current(self, folder: Path) -> None:
        connection.close()
        for file in filter(Path.exists, self.files[:2]):
            shutil.copy2(file, folder)

    def load(self, copy: Path) -> None:
        # Through SQLite, so that a process that still has the file open sees one state or the other.
        try:
            _copy_sqlite(copy, self.path)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
                raise
            for file in self.files:
                file.unlink(missing_ok=True)
            _copy_sqlite(copy, self.path)


def _copy_sqlite(source: Path, target: Path) -> None:
    with (
        closing(sqlite3.connect(source, timeout=60)) as old,
        closing(sqlite3.connect(target, timeout=60)) as new,
    ):
        old.backup(new, progress=_refuse_when_busy)


def _refuse_when_busy(status: int, remaining: int, total: int) -> None:
    # Python would otherwise try again for ever.
    if status == sqlite3.SQLITE_BUSY:
        raise Refusal("busy", "Another program has the database locked; close it and try again.")


class PostgreSQL(Database):
    title = "PostgreSQL"
    file_name = "db.pgdump"

    def dump(self, copy: Path) -> None:
        _run_connected("pg_dump", "--format=custom", f"--file={copy}")

    def save_current(self, folder: Path) -> None:
        self.dump(folder / self.file_name)

    def load(self, copy: Path) -> None:
        script = copy.with_suffix(".sql")
        options = ("--clean", "--if-exists", "--no-owner", "--no-privileges")
        _run(["pg_restore", *options, f"--file={script}", str(copy)], {})
        # --clean drops only what the backup holds; a table added since would break the next migration.
        tables = map(connection.ops.quote_name, connection.introspection.table_names())
        drops = [f"--command=DROP TABLE {table} CASCADE" for table in tables]
        connection.close()
        whole = ("--no-psqlrc", "--single-transaction", "--set=ON_ERROR_STOP=1")
        _run_connected("psql", *whole, *drops, f"--file={script}")


def _run_connected(program: str, *options: str) -> None:
    command, secrets = DatabaseClient.settings_to_cmd_args_env(connection.settings_dict, options)
    _run([program, "--no-password", *command[1:]], secrets or {})


def _run(command: list[str], variables: dict[str, str]) -> None:
    fix = "install PostgreSQL's client programs, no older than the server, and put them on PATH"
    if not shutil.which(command[0]):
        raise Refusal("setup", f"{command[0]} was not found; {fix}.")
    environment = {**os.environ, **variables}
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        cause = tail(" ".join(done.stderr.decode(errors="replace").split()), 400)
        fix = fix if "version" in cause else "check CCBRIDGE_DATABASE_URL and that user's rights"
        raise Refusal("database", f"{command[0]} failed ({cause}); {fix}.")


def current_database() -> Database:
    return PostgreSQL() if connection.vendor == "postgresql" else SQLite()
