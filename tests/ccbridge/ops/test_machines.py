"""The commands on machines that share a PostgreSQL, as real processes."""

import shutil
import tarfile

import psycopg
import pytest

from tests.support.commands import Installation
from tests.support.helpers import init_checkout, write
from tests.support.postgres import postgres_server

pytestmark = pytest.mark.long

SET_UP = """
from ccbridge.core import machines, schema
from ccbridge.core.machines import registry
from jobs.models import Job
from repos.models import Repo

schema.require_current()
registry.join()
repo = Repo.objects.create(name="on-" + machines.local(), path={path!r}, human_queue="queue.md")
for status in ("done", "queued"):
    Job.objects.create(repo=repo, mode="worktree", status=status)
"""


@pytest.fixture
def url():
    with postgres_server() as url:
        yield url


@pytest.fixture
def sql(url):
    with psycopg.connect(url, autocommit=True) as database:
        yield database.execute


@pytest.fixture
def pair(tmp_path, url):
    """Two stopped machines. Each has a repo with a queue file, a finished job and a queued one."""
    found = []
    for name in ("studio", "laptop"):
        machine = Installation(tmp_path / name, CCBRIDGE_DATABASE_URL=url, CCBRIDGE_MACHINE=name)
        write(machine.data, {"secret_key": "shared"})
        checkout = init_checkout(machine.home / "app", {"queue.md": name})
        machine.run("shell", "-v0", "-c", SET_UP.format(path=str(checkout)))
        machine.env["CCBRIDGE_CLAUDE_PATH"] = "false"
        del machine.env["CCBRIDGE_MACHINE"]
        found.append(machine)
    return found


def doctor(machine):
    done = machine.python("-m", "ccbridge", "doctor")
    assert "Traceback" not in done.stderr, done.stderr
    return " ".join(done.stdout.split())


def test_doctor_explains_why_machines_do_not_fit(pair, sql, tmp_path, url):
    studio, _laptop = pair
    said = doctor(studio)
    assert "ok machine studio: This one" in said
    assert "warn machine laptop: Away" in said
    assert "repo on-studio" in said
    assert not any(words in said for words in ("on-laptop", "version:", "address:"))

    sql("UPDATE core_machine SET release = '9.9', place = 'far:/data' WHERE name = 'laptop'")
    sql("INSERT INTO django_migrations (app, name, applied) VALUES ('jobs', '9999_later', now())")
    said = doctor(studio)
    assert "FAIL version: Another machine has upgraded the database" in said
    assert "warn version: laptop runs cc-bridge 9.9" in said
    assert "FAIL address: laptop is on another host, and cannot reach studio at http://127.0.0.1" in said

    new = Installation(tmp_path / "new", CCBRIDGE_DATABASE_URL=url, CCBRIDGE_MACHINE="studio")
    assert "FAIL joining: This machine's secret key differs" in (said := doctor(new))
    assert "machine laptop" in said
    sql("DELETE FROM django_migrations WHERE app = 'web'")
    assert "secret key differs" in new.refusal("serve", "--port=0")
    shutil.copy(studio.data / "secret_key", new.data)
    assert "Another machine is named studio" in new.refusal("serve", "--port=0")
    assert list(new.data.glob("backups/*")) == []
    assert "FAIL joining: Another machine is named studio" in (said := doctor(new))
    assert "FAIL version: The database is from an earlier version" in said


def test_each_machine_backs_up_restores_and_cleans_only_its_own(pair, sql, tmp_path, url):
    studio, laptop = pair
    file, queues = tmp_path / "studio.tar.gz", [machine.home / "app/queue.md" for machine in pair]
    assert "jobs on the machine laptop were not looked at" in studio.run("cleanup", "--days=0")
    assert "#3 is on the machine laptop" in studio.refusal("attach", 3)
    sql("UPDATE core_machine SET is_up = true, seen_at = now() + interval '1 hour'")

    printed = studio.run("backup", file)

    assert "files of studio alone" in printed
    assert "a backup of its own for its files: laptop" in printed
    with tarfile.open(file) as archive:
        names = set(archive.getnames()) - {"ccbridge-backup.json", "db.pgdump", "secret_key"}
    assert names == {"machine", "machine_key", "repos/on-studio/human-queue.md"}
    assert "using the database (laptop)" in studio.refusal("restore", file)

    sql("UPDATE core_machine SET is_up = false")
    for queue in queues:
        queue.write_text("edited")
    printed = laptop.run("restore", file)
    assert "This is still laptop" in printed
    assert "when cc-bridge starts: 4." in printed
    assert [queue.read_text() for queue in queues] == ["edited", "edited"]

    new = Installation(tmp_path / "new", CCBRIDGE_DATABASE_URL=url, CCBRIDGE_MACHINE="mini")
    assert "when cc-bridge starts: 2." in new.run("restore", file)
    assert [queue.read_text() for queue in queues] == ["studio", "edited"]
    assert (new.data / "machine_key").read_text() == (studio.data / "machine_key").read_text()
    machines = [name for (name,) in sql("SELECT machine FROM jobs_job ORDER BY id")]
    assert machines == ["mini", "mini", "laptop", "laptop"]
    assert "Updated on-studio" in new.run("add_repo", init_checkout(new.home / "moved"), "--name=on-studio")
