"""Migrating takes seconds, so a run does it once, and every SQLite database starts as a copy."""

import fcntl
import shutil
import sqlite3
from contextlib import closing

import pytest
from django.db import connection

from tests.support.commands import Installation


@pytest.fixture(scope="session")
def migrated_database(request, tmp_path_factory):
    """The file of a database that has the schema and nothing else."""
    folder = tmp_path_factory.getbasetemp()
    if hasattr(request.config, "workerinput"):  # The folders of xdist's workers are side by side.
        folder = folder.parent
    file = folder / "migrated.sqlite3"
    with (folder / "migrated.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not file.exists():
            installation = Installation(tmp_path_factory.mktemp("migrated"))
            installation.run("migrate", "--skip-checks")
            with closing(sqlite3.connect(installation.data / "db.sqlite3")) as database:
                database.execute("VACUUM INTO ?", [str(file)])
    return file


@pytest.fixture(scope="session")
def django_db_keepdb(request, django_db_modify_db_settings):
    """Has pytest-django take a copy for its test database, unless the tests run on PostgreSQL."""
    if connection.vendor != "sqlite":
        return False
    shutil.copy(request.getfixturevalue("migrated_database"), connection.settings_dict["TEST"]["NAME"])
    return True
