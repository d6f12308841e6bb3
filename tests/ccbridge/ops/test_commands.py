"""The commands as real processes, on new data folders and on both databases."""

import sqlite3
import sys
from contextlib import closing

import psycopg
import pytest

from tests.support.commands import Installation
from tests.support.helpers import init_checkout
from tests.support.postgres import postgres_server

pytestmark = pytest.mark.long


def test_sqlite_from_a_new_folder_to_a_new_machine_and_back_from_damage(tmp_path):
    old, new = Installation(tmp_path / "old"), Installation(tmp_path / "new")
    file, checkout = tmp_path / "backup.tar.gz", init_checkout(tmp_path / "app")
    assert "\n  add_repo " in (usage := old.run("--help"))
    assert "flush" not in usage
    assert "no folder" in old.refusal("add_repo", tmp_path / "missing")
    old.run("add_repo", checkout)
    old.run("backup", file)

    new.run("restore", file)
    assert (new.data / "secret_key").read_text() == (old.data / "secret_key").read_text()
    new.run("add_repo", checkout, "--mode", "direct")
    new.run("restore", file)
    [replaced] = new.data.glob("backups/replaced-*/db.sqlite3")
    with closing(sqlite3.connect(replaced)) as database:
        assert database.execute("SELECT mode FROM repos_repo").fetchall() == [("direct",)]

    (new.data / "db.sqlite3").write_bytes(b"damaged " * 1000)
    assert "restore" in new.refusal("export_config")
    before = file.read_bytes()
    assert "not written" in new.refusal("backup", file)
    assert file.read_bytes() == before
    new.run("restore", file)
    assert new.run("export_config") == f'[repos.app]\npath = "{checkout}"\n'

    with closing(sqlite3.connect(new.data / "db.sqlite3", isolation_level=None)) as database:
        database.execute("DELETE FROM django_migrations WHERE app = 'web'")
    new.run("backup", file)
    assert "run `ccbridge serve`" in new.refusal("export_config")


def test_postgresql_is_backed_up_when_new_and_restored_whole(tmp_path):
    file = tmp_path / "backup.tar.gz"
    with postgres_server() as url, psycopg.connect(url, autocommit=True) as database:
        here = Installation(tmp_path / "here", CCBRIDGE_DATABASE_URL=url)
        here.run("backup", file)
        here.run("add_repo", init_checkout(tmp_path / "音源"))
        here.run("backup", file)
        database.execute("UPDATE repos_repo SET name = 'renamed'")
        database.execute("CREATE TABLE later (repo bigint REFERENCES repos_repo)")

        here.run("restore", file)

        assert database.execute("SELECT name FROM repos_repo").fetchall() == [("音源",)]
        assert database.execute("SELECT to_regclass('later')").fetchone() == (None,)
        assert "Added app" in here.run("add_repo", init_checkout(tmp_path / "app"))
        assert len(list(here.data.glob("backups/replaced-*/db.pgdump"))) == 1
        assert "CCBRIDGE_DATABASE_URL" in Installation(tmp_path / "sqlite").refusal("restore", file)
        here.env["PATH"] = str(tmp_path)
        assert "client programs" in here.refusal("backup", file)
    assert "database cannot be used" in here.refusal("export_config")


@pytest.mark.parametrize("encoding", ["ascii", "shift_jis"])
def test_an_export_is_utf8_in_any_locale(tmp_path, encoding):
    here = Installation(tmp_path / "here", PYTHONIOENCODING=encoding)
    assert "音源" in here.run("add_repo", init_checkout(tmp_path / "音源"))
    assert f'path = "{tmp_path}/音源"' in here.run("export_config")


@pytest.mark.skipif(sys.platform == "darwin", reason="File names on macOS are UTF-8 in any locale.")
def test_a_path_that_the_locale_cannot_name_is_refused_with_the_fix(tmp_path):
    here = Installation(tmp_path / "here", LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    file = tmp_path / "repos.toml"
    file.write_text(f'[repos.album]\npath = "{init_checkout(tmp_path / "音源")}"\n', encoding="utf-8")

    assert "run cc-bridge with PYTHONUTF8=1" in here.refusal("import_config", file)

    here.env["PYTHONUTF8"] = "1"
    assert "album" in here.run("import_config", file)
