"""`move_database`, as a real process with a real PostgreSQL."""

import fcntl
import json
import sqlite3
from contextlib import closing

import psycopg
import pytest

from tests.releases.history import RELEASES, check_out
from tests.support.commands import Installation
from tests.support.helpers import init_checkout
from tests.support.postgres import postgres_server

pytestmark = pytest.mark.long

FILL = """
import os
from django.contrib.sessions.backends.db import SessionStore
from django.utils import timezone
from django_q.models import OrmQ, Schedule
from oauth2_provider.models import get_access_token_model, get_application_model
from jobs.models import Event, Job
from repos.models import Repo

repo = Repo.objects.get()
odd = {"title": "音\\t\\\\N", "brief": "a\\r\\n\\\\.\\n🎵"}
new = lambda **more: Job.objects.create(repo=repo, mode="direct", **odd, **more)
first = new(result={"n": [0.1, 2**60, None, "\\\\"]}, cost_usd=0.1 + 0.2)
new(status="done").depends_on.add(first)
new().delete()
Event.objects.bulk_create(Event(job=first, seq=n, kind="text", text="x" * 50_000) for n in range(100))
session = SessionStore()
session["who"] = "owner"
session.save()
Schedule.objects.create(func="jobs.routines.tick", args="1", schedule_type="C", cron="0 3 * * *")
OrmQ.objects.create(key="default", payload="due")
app = get_application_model().objects.create(name="chat", client_secret="secret")
get_access_token_model().objects.create(application=app, token="t", expires=timezone.now())
os._exit(0)  # As after a crash, the latest rows are only in the write-ahead log.
"""
DUMP = """
import json
from django.apps import apps
tables = {m._meta.db_table: m._base_manager.values() for m in apps.get_models(include_auto_created=True)}
by_first = lambda row: str([*row.values()][0])
print(json.dumps({name: sorted(rows, key=by_first) for name, rows in tables.items()}, default=str))
"""


@pytest.fixture
def url():
    with postgres_server() as url:
        yield url


def owner_with_data(root, **variables):
    owner = Installation(root / "owner", CCBRIDGE_MACHINE="studio", **variables)
    owner.run("add_repo", init_checkout(root / "アルバム"))
    owner.run("shell", "-v0", "-c", FILL)
    return owner


def files_of(owner):
    return {file.name: file.read_bytes() for file in owner.data.glob("db.sqlite3*")}


def query(url, text):
    with psycopg.connect(url, autocommit=True) as database:
        cursor = database.execute(text)
        return cursor.description and cursor.fetchall()


def test_everything_moves_or_nothing_does(tmp_path, url):
    owner = owner_with_data(tmp_path)
    files = files_of(owner)
    assert files["db.sqlite3-wal"]

    assert "address of a PostgreSQL" in owner.refusal("move_database", "sqlite:///other")
    query(url, "CREATE TABLE mine ()")
    assert "not empty (mine)" in owner.refusal("move_database", url)
    query(url, "DROP TABLE mine")
    with (owner.data / "run/serve.lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "stop it" in owner.refusal("move_database", url)

    printed = owner.run("move_database", url)

    assert files_of(owner) == files
    assert list(owner.data.glob("backups/*")) == []
    assert "Left out" not in printed
    before = json.loads(owner.run("shell", "-v0", "-c", DUMP))
    (owner.data / ".env").write_text(printed.splitlines()[-1])
    after = json.loads(owner.run("shell", "-v0", "-c", DUMP))
    assert [row["name"] for row in after["core_machine"]] == ["studio"]
    assert len(after["jobs_jobwords"]) == 2
    before["django_q_ormq"][0]["key"] = "machine:studio"
    for job in before["jobs_job"]:
        job["searched_seq"] = 0
    assert after == {**before, **{table: after[table] for table in ("core_machine", "jobs_jobwords")}}
    assert query(url, "SELECT nextval('jobs_job_id_seq'), nextval('jobs_run_id_seq')") == [(4, 1)]
    assert "PostgreSQL already" in owner.refusal("move_database", url)

    (owner.data / ".env").unlink()
    query(url, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    with closing(sqlite3.connect(owner.data / "db.sqlite3", isolation_level=None)) as database:
        database.execute("UPDATE repos_repo SET model = ?", ["x" * 201])
    assert "cannot hold a value in repos_repo" in owner.refusal("move_database", url)
    assert query(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == []


@pytest.mark.parametrize("release", RELEASES)
def test_the_data_of_a_release_moves_and_its_backups_restore(tmp_path, url, release):
    code = check_out(release, tmp_path / "code")
    owner = owner_with_data(tmp_path, PYTHONPATH=str(code))
    files = files_of(owner)
    today = Installation(tmp_path / "today", CCBRIDGE_HOME=str(owner.data), CCBRIDGE_MACHINE="mac")

    today.run("move_database", url)

    assert files_of(owner) == files
    assert (
        query(url, "SELECT machine FROM jobs_job UNION ALL SELECT machine FROM repos_repo") == [("mac",)] * 3
    )
    assert query(url, "SELECT count(*), nextval('jobs_job_id_seq') FROM jobs_event") == [(100, 4)]
    today.run("backup", file := tmp_path / "unmigrated.tar.gz")
    assert "Restored" in owner.run("restore", file)

    query(url, "DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    owner.env["CCBRIDGE_DATABASE_URL"] = url
    owner.run("add_repo", tmp_path / "アルバム")
    (memory := owner.data / "repos/アルバム/memory.md").parent.mkdir(parents=True, exist_ok=True)
    memory.write_text("Take 3")
    owner.run("backup", file)
    new = Installation(tmp_path / "new", CCBRIDGE_DATABASE_URL=url)
    new.run("restore", file)
    assert (new.data / "repos/アルバム/memory.md").read_text() == "Take 3"
