"""A real `serve` on a scratch data folder and HOME, with the real Claude Code and a scripted model."""

import itertools
import os
import random
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import psutil
import requests
import tomli_w

from ccbridge.demo.model import ScriptedModel, marker
from tests.support.helpers import eventually, init_checkout

PROJECT = Path(__file__).resolve().parents[2]
AT_REST = ("waiting_decision", "done", "failed", "cancelled", "merged")
PATIENCE_SECONDS = 150
# Each worker has ports of its own, below those that the kernel hands out, so none is taken before it is used.
_FIRST_PORT = 16_000 + int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")) % 16 * 1000
_PORTS = itertools.cycle(random.SystemRandom().sample(range(_FIRST_PORT, _FIRST_PORT + 1000), 1000))


def copy_code(folder):
    """A copy, since the service holds its queue when its code changes on disk."""
    for name in ("ccbridge", "jobs", "repos", "artifacts", "templates"):
        shutil.copytree(PROJECT / name, folder / name)
    return folder


def free_port():
    for port in itertools.islice(_PORTS, 1000):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError(f"No port is free from {_FIRST_PORT} on.")


def log_in(link):
    """A session that has followed a login link."""
    session = requests.Session()
    session.trust_env = False
    session.get(link).raise_for_status()
    session.post(link, {"csrfmiddlewaretoken": session.cookies["csrftoken"]}).raise_for_status()
    return session


class Bridge:
    def __init__(self, root, code, *, template=None, public=False, env=None):
        self.root, self.code = root.resolve(), code
        self.data, self.home = self.root / "data", self.root / "home"
        self.home.mkdir()
        self.port, self.public_port = free_port(), free_port() if public else 0
        self.url, self.public_url = (f"http://127.0.0.1:{port}" for port in (self.port, self.public_port))
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "PYTHONPATH": str(code),
            "CCBRIDGE_HOME": str(self.data),
            "CCBRIDGE_PORT": str(self.port),
            "CCBRIDGE_TIME_ZONE": "UTC",
            **({"CCBRIDGE_PUBLIC_URL": self.public_url} if public else {}),
            **(env or {}),
        }
        self.process = None
        self.model = ScriptedModel()
        self._numbers = itertools.count(1)
        if template and "CCBRIDGE_DATABASE_URL" not in self.env:
            shutil.copytree(template.data, self.data)
            self.token = template.token
        else:
            self.token = self.command(
                "create_token", "tests", "--scopes=read,write,merge,approve"
            ).stdout.strip()

    def __enter__(self):
        self.model.__enter__()
        self.write_claude_env()
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exc_info):
        self.kill_everything()
        self.model.__exit__()

    # The service

    def write_claude_env(self, **variables):
        """A variable set to None is left out."""
        lines = (f"{name}={value}\n" for name, value in {**self.model.env(), **variables}.items() if value)
        (self.data / "claude.env").write_text("".join(lines))

    def start(self, wait=True):
        with (self.root / "serve.log").open("ab") as log:
            command = self._command("serve", f"--public-port={self.public_port}")
            self.process = subprocess.Popen(
                command, cwd=self.root, env=self.env, stdout=log, stderr=log, start_new_session=True
            )
        if wait:
            eventually(self.is_healthy, PATIENCE_SECONDS, self.logs)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(30)

    def kill_everything(self):
        while running := self.processes():
            for process in running:
                with suppress(psutil.Error):
                    process.kill()
        if self.process:
            self.process.wait()

    def is_healthy(self):
        assert self.process.poll() is None, self.logs()
        with suppress(requests.RequestException):
            return self.request("GET", "/healthz", timeout=5).ok

    def command(self, *arguments, check=True, **options):
        done = subprocess.run(
            self._command(*arguments), cwd=self.root, env=self.env, capture_output=True, text=True, **options
        )
        assert not (check and done.returncode), done.stderr
        return done

    def set_up(self, *arguments):
        """The output of a command that only prepares for what the test is about."""
        return self.command(*arguments).stdout

    def _command(self, *arguments):
        return [sys.executable, "-m", "ccbridge", *map(str, arguments)]

    def logs(self):
        files = [self.root / "serve.log", *sorted(self.data.glob("logs/*.log"))]
        return "".join(f"\n--- {file.name}\n{file.read_text()[-4000:]}" for file in files if file.exists())

    def log_in(self):
        """The owner's session cookie."""
        return log_in(self.set_up("login_link").splitlines()[0]).cookies["sessionid"]

    def sql(self, query):
        """For what the API does not show."""
        with closing(sqlite3.connect(self.data / "db.sqlite3", timeout=60)) as database:
            return database.execute(query).fetchall()

    def processes(self, *words):
        """The live processes of this bridge, known by its HOME, whose command line has all of `words`."""
        found = []
        for pid in psutil.pids():
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                is_wanted = all(word in " ".join(process.cmdline()) for word in words)
                if is_wanted and process.environ().get("HOME") == str(self.home):
                    found.append(process)
        return found

    def processes_of(self, part):
        """The processes of `web`, `cluster`, `sweep`, `tasks` or `runners`. Forks differ only in the log."""
        found = []
        for process in self.processes("-m ccbridge"):
            with suppress(psutil.Error):
                if any(file.path.endswith(f"/logs/{part}.log") for file in process.open_files()):
                    found.append(process)
        return found

    def runner_of(self, job):
        with suppress(psutil.Error, OSError, ValueError):
            process = psutil.Process(int((self.data / f"run/job-{job['id']}.lock").read_text().split(":")[0]))
            return process if process in self.processes("-m ccbridge") else None

    # Repos and scripts

    def add_repo(self, name, files=None, branch="main", **settings):
        checkout = init_checkout(self.root / name, files, branch)
        self.configure(name, path=str(checkout), **settings)
        return checkout

    def configure(self, name, **settings):
        file = self.root / "repos.toml"
        file.write_text(tomli_w.dumps({"repos": {name: {"path": str(self.root / name), **settings}}}))
        self.set_up("import_config", file)

    def script(self, *steps):
        """Returns the marker that, in a brief or a reply, has the model play these steps."""
        name = f"s{next(self._numbers)}"
        self.model.scripts[name] = list(steps)
        return marker(name)

    def requests_of(self, script):
        return [each for each in self.model.requests if each.script and marker(each.script) in script]

    def results_of(self, script):
        """What the model was told about the tool calls in view while it played this script."""
        return list(
            {key: each for r in self.requests_of(script) for key, each in r.tool_results().items()}.values()
        )

    # REST

    def request(self, method, path, timeout=PATIENCE_SECONDS, **options):
        with requests.Session() as session:
            session.trust_env = False
            session.headers["Authorization"] = f"Bearer {self.token}"
            return session.request(method, self.url + path, timeout=timeout, **options)

    def get(self, path, /, **query):
        """The JSON of a success."""
        response = self.request("GET", f"/api/v1{path}", params=query)
        assert response.ok, response.text + self.logs()
        return response.json()

    def post(self, path, /, expect=(200, 201), **body):
        """The JSON of a success, or of the status `expect`."""
        response = self.request("POST", f"/api/v1{path}", json=body)
        expected = expect if isinstance(expect, tuple) else (expect,)
        assert response.status_code in expected, response.text + self.logs()
        return response.json()

    def submit(self, repo, brief, **fields):
        return self.post("/jobs", repo=repo, brief=brief, **fields)

    def act(self, job, action, /, **body):
        return self.post(f"/jobs/{job['id']}/{action}", **body)

    def reply(self, job, text, **fields):
        return self.act(job, "reply", text=text, **fields)

    def job(self, job, **query):
        return self.get(f"/jobs/{job['id']}", **query)

    def events(self, job, kind=None):
        found = []
        while page := self.get(f"/jobs/{job['id']}/events", after=found[-1]["seq"] if found else 0)["items"]:
            found += page
        return [event for event in found if kind in (None, event["kind"])]

    def wait(self, job, status):
        """Waits until the job is at rest, and checks how."""

        def at_rest():
            return (now := self.job(job, wait=20))["status"] in AT_REST and now

        job = eventually(at_rest, PATIENCE_SECONDS, lambda: self.story(job))
        assert job["status"] == status, self.story(job)
        return job

    def wait_until(self, job, **fields):
        def matching():
            return fields.items() <= (now := self.job(job)).items() and now

        return eventually(matching, PATIENCE_SECONDS, lambda: self.story(job))

    def story(self, job):
        return (
            "\n".join(f"{event['kind']}: {event['text']}" for event in self.events(job)[-40:]) + self.logs()
        )
