import http.client
import socket
import threading
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
import uvicorn
from django.core.handlers.asgi import ASGIHandler

from artifacts import store
from artifacts.asgi import serve_files
from artifacts.collection import collect_artifacts, record_artifacts
from jobs.models import Job, Run
from repos.context import WorkspaceContext
from repos.launcher import Launcher
from repos.models import Repo
from repos.settings import settings_of
from repos.workspaces import Workspace
from tests.support.helpers import eventually, write


class Folder(Workspace):
    """Stands for a workspace with no git in it, wherever the test wants it."""

    def __init__(self, context, path):
        super().__init__(context)
        self._path = path

    @classmethod
    def choose_base(cls, settings, wanted):
        return ""

    @property
    def path(self):
        return self._path

    def prepare(self, save):
        self._path.mkdir(parents=True, exist_ok=True)

    def instructions(self):
        return ""

    def launcher(self):
        return Launcher(self.context, self.path, {})


class Studio:
    """Holds a job, the folders around it, and its Runs."""

    def __init__(self, root, make_job):
        self.root = root
        self.path = root / "アルバム 1"
        self.path.mkdir()
        self.repo = Repo.objects.create(name="album", path=str(self.path), mode="direct")
        self.job = make_job(self.repo)
        self.sandboxed = False

    @property
    def workspace(self):
        context = WorkspaceContext(
            job_id=self.job.pk, key="k" * 8, mode="direct", sandboxed=False, settings=settings_of(self.repo)
        )
        return Folder(replace(context, sandboxed=self.sandboxed), self.path)

    def write(self, files):
        write(self.path, files)

    def report(self, *listed):
        artifacts = collect_artifacts(self.workspace, map(str, listed))
        record_artifacts(Run.objects.create(job=self.job, number=self.job.runs.count() + 1), artifacts)
        return artifacts

    def one(self, listed, content=None):
        if content is not None:
            self.write({listed: content})
        [artifact] = self.report(listed)
        return artifact


@pytest.fixture
def studio(make_job, tmp_path, monkeypatch):
    studio = Studio(Path(tmp_path).resolve(), make_job)
    monkeypatch.setattr(Job, "workspace", lambda job: studio.workspace)
    return studio


@pytest.fixture
def no_clones(monkeypatch):
    monkeypatch.setattr("ccbridge.core.copying._clone", lambda *_: False)


@pytest.fixture
def in_place(no_clones, monkeypatch):
    """Every file is too large to copy."""
    monkeypatch.setattr(store, "MAX_COPY_BYTES", 0)


@pytest.fixture
def urls(settings):
    settings.ROOT_URLCONF = "tests.artifacts.urls"
    settings.MIDDLEWARE = ["tests.artifacts.urls.meddle", "django.middleware.common.CommonMiddleware"]


class Server:
    def __init__(self, port):
        self.port = port

    def request(self, target, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(method, f"/{target}", headers={"Connection": "close", **headers})
        return connection.getresponse()


@contextmanager
def serving(app):
    running = uvicorn.Server(uvicorn.Config(app, lifespan="off", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=running.run, args=([listener],), daemon=True)
        thread.start()
        eventually(lambda: running.started)
        yield Server(listener.getsockname()[1])
        running.should_exit = True
        thread.join(30)


@pytest.fixture
def server(transactional_db, urls, settings):
    """Runs real uvicorn on loopback, over the wrapped Django application."""
    settings.MIDDLEWARE = ["django.middleware.gzip.GZipMiddleware", *settings.MIDDLEWARE]
    with serving(serve_files(ASGIHandler())) as running:
        yield running
