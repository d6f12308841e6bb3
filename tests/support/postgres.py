"""A throwaway PostgreSQL cluster on a unix socket of its own."""

import os
import pwd
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import psycopg


class Postgres:
    def __init__(self, folder, options=""):
        self.options = options
        self.folder, self.run = folder, _runner(Path(folder))
        self.url = f"postgres://ccbridge@{quote(folder, safe='')}/ccbridge"

    def start(self):
        options = f"-k {self.folder} -c listen_addresses= -c fsync=off -c max_connections=200 {self.options}"
        self.run("pg_ctl", "start", "-D", "data", "-l", "log", "-w", "-o", options)

    @property
    def pid(self):
        return int(Path(self.folder, "data/postmaster.pid").read_text().split()[0])

    def stop(self, mode="immediate"):
        if Path(self.folder, "data/postmaster.pid").exists():
            self.run("pg_ctl", "stop", "-D", "data", "-m", mode, "-w")

    def sql(self, query):
        with psycopg.connect(self.url) as database:
            return database.execute(query).fetchall()


@contextmanager
def restartable_postgres(options=""):
    """Yields a running server with an empty database, whose user may create others."""
    # In /tmp: a socket's path is short, and the postgres user must be able to reach it.
    with tempfile.TemporaryDirectory(prefix="ccbridge-pg-", dir="/tmp") as folder:
        server = Postgres(folder, options)
        server.run(
            "initdb", "-D", "data", "-U", "ccbridge", "--auth=trust", "-E", "UTF8", "--no-locale", "--no-sync"
        )
        server.start()
        try:
            server.run("createdb", "-h", folder, "-U", "ccbridge", "ccbridge")
            yield server
        finally:
            server.stop()


@contextmanager
def postgres_server():
    """Yields the URL of an empty database."""
    with restartable_postgres() as server:
        yield server.url


def _runner(folder):
    programs, account = _programs(), {}
    if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
        user = pwd.getpwnam("postgres")
        os.chown(folder, user.pw_uid, user.pw_gid)
        account = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}

    def run(name, *arguments):
        environment = {"PATH": os.defpath, "LC_ALL": "C"}
        command = [programs / name, *arguments]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, **account)
        log = folder / "log"
        assert done.returncode == 0, done.stderr + (log.read_text() if log.exists() else "")

    return run


def _programs():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = debian[-1] if debian else shutil.which("initdb")
    assert initdb, "Install the PostgreSQL server to run this test."
    return Path(initdb).resolve().parent
