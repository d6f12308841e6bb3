"""The real ASGI application on its sockets, in this process. No cluster runs, so a job stays as it is put."""

import socket
import threading
from types import SimpleNamespace

import httpx2
import pytest
import uvicorn
from mcp.client.oauth import BearerAuth

from ccbridge.core.actors import OWNER, SCOPES
from ccbridge.core.tokens import create_token
from tests.ccbridge.web.api.helpers import open_chat
from tests.support.browser import browser, open_phone  # noqa: F401
from tests.support.helpers import commit, eventually


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    """The official client would send even loopback calls to a proxy from the environment."""
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture(scope="package")
def ports():
    from ccbridge.web.asgi import application

    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(3)]
    for each in sockets:
        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = uvicorn.Server(uvicorn.Config(application, lifespan="on", log_config=None, access_log=False))
    thread = threading.Thread(target=server.run, args=[sockets], daemon=True)
    thread.start()
    eventually(lambda: server.started)
    yield [each.getsockname()[1] for each in sockets]
    server.should_exit = True
    thread.join(30)


@pytest.fixture
def site(ports, transactional_db, settings):
    private, public = (f"http://127.0.0.1:{port}" for port in ports[:2])
    settings.BASE_URL, settings.PUBLIC_PORT = private, ports[1]
    settings.OAUTH2_PROVIDER = {**settings.OAUTH2_PROVIDER, "OIDC_ISS_ENDPOINT": public}
    return SimpleNamespace(url=private, public_url=public)


@pytest.fixture
def connect(site):
    """An HTTP client for the REST API, with a new token of these scopes. `client.token` is the token."""
    clients = []

    def make(*scopes, name="test"):
        token = create_token(name=name, scopes=scopes or SCOPES, by=OWNER)
        clients.append(plain_client(f"{site.url}/api/v1", headers={"Authorization": f"Bearer {token}"}))
        clients[-1].token = token
        return clients[-1]

    yield make
    for client in clients:
        client.close()


@pytest.fixture
def api(connect):
    return connect()


@pytest.fixture
def chat(site, api):
    with open_chat(site.public_url, BearerAuth(api.token)) as chat:
        yield chat


@pytest.fixture
def http(site):
    """With no token."""
    with plain_client(site.url) as client:
        yield client


@pytest.fixture
def repo(site, make_repo):
    return make_repo("app", {"README.md": "Hello\n", "docs/計画.md": "計画\n", ".gitignore": ".env\n"})


@pytest.fixture
def finished(repo, make_job):
    """A worktree job at rest, with a report and a commit."""
    job = make_job(repo, prepared=True, status="done")
    commit(job.workspace().path, {"song.txt": "la la\n"}, "Add a song")
    job.runs.create(number=1, status="done", report="Added the song.")
    return job


def plain_client(base_url, **options):
    # verify: loading the certificates for every client is slow, and none of them uses TLS.
    return httpx2.Client(base_url=base_url, timeout=60, trust_env=False, verify=False, **options)
