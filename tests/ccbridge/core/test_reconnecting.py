"""A real PostgreSQL restarts at each point of a transaction."""

import dj_database_url
import pytest
from django.db import ProgrammingError, connection, connections, transaction
from django.db.backends.postgresql.base import DatabaseWrapper

from ccbridge.core import reconnecting
from tests.support.postgres import restartable_postgres


@pytest.fixture(scope="module")
def server():
    with restartable_postgres() as server:
        yield server


@pytest.fixture
def restart(server, django_db_blocker):
    usual = connections["default"]
    config = connections.configure_settings({"default": dict(dj_database_url.parse(server.url))})["default"]
    connections["default"] = DatabaseWrapper(config)
    with django_db_blocker.unblock():
        reconnecting.enable()
        sql("DROP TABLE IF EXISTS notes; CREATE TABLE notes (text text)")
        yield lambda: (server.stop("fast"), server.start())
        connection.close()
    connections["default"] = usual


def sql(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return [row[0] for row in cursor.fetchall()] if cursor.description else None


def test_a_connection_that_died_while_idle_is_replaced(restart):
    restart()
    sql("INSERT INTO notes VALUES ('a')")
    restart()
    with transaction.atomic():
        sql("INSERT INTO notes VALUES ('b')")

    assert sql("SELECT text FROM notes") == ["a", "b"]


def test_a_connection_that_dies_as_it_is_set_up_is_replaced(restart, monkeypatch):
    pending, set_up = [restart], connection.init_connection_state

    def interrupted_set_up():
        if pending:
            pending.pop()()
            connection.connection.execute("SELECT 1")  # It fails as setting the time zone would have.
        set_up()

    monkeypatch.setattr(connections["default"], "init_connection_state", interrupted_set_up)
    connection.close()

    sql("INSERT INTO notes VALUES ('a')")

    assert not pending
    assert sql("SELECT text FROM notes") == ["a"]


@pytest.mark.parametrize("moment", ["midway", "before the commit", "before its answer"])
def test_a_transaction_commits_exactly_once(restart, moment, monkeypatch):
    pending, commit = {moment}, connection.commit

    def reach(point):
        if point in pending:
            pending.clear()
            restart()
            if point == "before its answer":
                with connection.wrap_database_errors:
                    connection.connection.execute("SELECT 1")  # It fails as the COMMIT would have.

    def interrupted_commit():
        reach("before the commit")
        commit()
        reach("before its answer")

    @reconnecting.atomic
    def write(*texts):
        sql(f"INSERT INTO notes VALUES ('{texts[0]}')")
        if texts[1:]:
            write(*texts[1:])
        else:
            reach("midway")
        return texts

    monkeypatch.setattr(connections["default"], "commit", interrupted_commit)

    assert write("a", "b") == ("a", "b")
    assert not pending
    assert sql("SELECT text FROM notes") == ["a", "b"]


def test_another_error_is_not_retried(restart):
    with pytest.raises(ProgrammingError):
        reconnecting.atomic(sql)("SELECT nothing")
