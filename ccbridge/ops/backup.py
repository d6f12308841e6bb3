"""Writes backups."""

import hashlib
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.db import DatabaseError, connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from ccbridge.core import paths, schema
from ccbridge.core.actors import CONFIGURE, Actor
from ccbridge.core.atomic_files import replacing
from ccbridge.core.errors import Refusal, invalid
from ccbridge.core.machines import registry
from ccbridge.core.text import listing
from ccbridge.ops import archive, identity
from ccbridge.ops.databases import current_database
from ccbridge.ops.repo_files import repo_files
from repos.checkpoints import store, upkeep
from repos.config.path_checks import real
from repos.models import Repo

KEPT_BEFORE_MIGRATION = 5
_OUR_APPS = ("web", "jobs", "artifacts", "repos", "core")


def backup(*, file: Path, by: Actor) -> list[str]:
    """Writes a backup and returns lines for the owner.

    It never migrates an existing database, so it can be run before or after an upgrade.
    """
    by.require(CONFIGURE)
    with errors_as_refusal("The backup was not written"):
        _require_replaceable(file := real(file))
        if schema.is_new():
            schema.require_current()
        registry.require_welcome()  # Or the file would hold a key that does not fit its database.
        return [*_write(file), *_checkpoints_left_out(), *_machines_left_out(), f"Wrote {file}."]


def backup_before_migration() -> Path:
    with errors_as_refusal("The database was not backed up, so it is not upgraded"):
        folder = paths.folder("backups")
        version = hashlib.sha256(" ".join(applied_migrations()).encode()).hexdigest()[:8]
        file = folder / f"before-migration-{timestamp()}-{version}.tar.gz"
        _write(file)
        # One for each schema, or a migration that fails at every start would push out all the others.
        for earlier in set(folder.glob(f"before-migration-*-{version}.tar.gz")) - {file}:
            earlier.unlink()
        others = sorted(set(folder.glob("before-migration-*.tar.gz")) - {file}, reverse=True)
        for earlier in others[KEPT_BEFORE_MIGRATION - 1 :]:
            earlier.unlink()
    return file


def timestamp() -> str:
    return f"{timezone.now():%Y%m%dT%H%M%SZ}"


@contextmanager
def errors_as_refusal(outcome: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal("storage", f"{outcome} ({error}); check the path, its rights and free space.") from None
    except (sqlite3.Error, DatabaseError) as error:
        cause = " ".join(str(error).split())
        raise Refusal("database", f"{outcome} ({cause}); check the database and free space.") from None


def _require_replaceable(file: Path) -> None:
    if not file.parent.is_dir():
        raise invalid(f"There is no folder {file.parent}; make it first.")
    if file.is_dir():
        raise invalid(f"{file} is a folder; name a file, such as {file / 'ccbridge.tar.gz'}.")
    if file.exists() and not (file.is_file() and (file.stat().st_size == 0 or archive.is_backup(file))):
        raise invalid(f"{file} exists and is not a backup; choose another name.")


def _write(file: Path) -> list[str]:
    database = current_database()
    with tempfile.TemporaryDirectory(dir=paths.folder("backups"), prefix=".draft-") as name:
        draft = Path(name)
        database.dump(draft / database.file_name)
        shutil.copyfile(paths.data_folder() / "secret_key", draft / "secret_key")
        identity.save(draft)
        left_out = list(_copy_repo_files(draft))
        with replacing(file) as output:
            archive.pack(draft, output, database=database.title, migrations=applied_migrations())
    return left_out


def _copy_repo_files(draft: Path) -> Iterator[str]:
    """Yields a line for each file left out: one unreadable checkout must not cost the whole backup."""
    if Repo._meta.db_table not in connection.introspection.table_names():
        return
    for file in repo_files():
        try:
            content = file.path.read_bytes() if file.path.is_file() else None
            if not file.is_in_place:
                yield f"Left out {file.path}: {file.root} is missing, or a link leads out of it."
                continue
        except OSError as error:
            yield f"Left out {file.path}: {error.strerror}."
            continue
        if content is not None:
            (draft / file.member).parent.mkdir(parents=True, exist_ok=True)
            (draft / file.member).write_bytes(content)


def _checkpoints_left_out() -> Iterator[str]:
    if (amount := sum(map(upkeep.amount_in, upkeep.stores()), upkeep.Amount())).files:
        yield f"Left out the checkpoints, {amount}; have the machine's own backup cover {store.root()}."


def _machines_left_out() -> Iterator[str]:
    if others := identity.other_names():
        yield (
            "It holds the whole database, with the jobs and settings of every machine, "
            f"but the queue and memory files of {identity.own_name()} alone."
        )
        yield f"Each of the other machines needs a backup of its own for its files: {listing(others)}."


def is_from_later_version(migrations: list[str]) -> bool:
    known = {f"{app}.{name}" for app, name in MigrationLoader(None).disk_migrations}
    return any(name.partition(".")[0] in _OUR_APPS for name in set(migrations) - known)


def applied_migrations() -> list[str]:
    return sorted(f"{app}.{name}" for app, name in MigrationRecorder(connection).applied_migrations())
