"""Who may do what, on both surfaces and both sockets."""

import re

import pytest
from django.urls import URLResolver, get_resolver
from django.utils.regex_helper import normalize
from mcp.client.oauth import BearerAuth

from ccbridge.core.actors import OWNER
from ccbridge.core.models import Token
from ccbridge.core.tokens import revoke_token
from ccbridge.web.mcp.server import TOOLS
from jobs.models import Event, Hold, Job
from tests.ccbridge.web.api.helpers import open_chat
from tests.support.helpers import git

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


@pytest.fixture
def operations(http, finished):
    """Every route as (method, path, scope), aimed at things that exist."""
    finished.decisions.create(pk=finished.pk, repo=finished.repo, kind="question", title="Which?")
    return [
        (
            method.upper(),
            path.format(id=finished.pk, name="app", seq=1).removeprefix("/api/v1"),
            each["x-scope"],
        )
        for path, methods in http.get("/api/v1/openapi.json").json()["paths"].items()
        for method, each in methods.items()
    ]


def state(repo):
    rows = (list(model.objects.values()) for model in (Job, Event, Hold))
    return *rows, list(repo.decisions.values()), git(repo.path, "for-each-ref")


def test_every_route_needs_a_token_and_its_scope(connect, http, operations):
    without = {
        scope: connect(*{"read", "write", "merge", "approve"} - {scope})
        for scope in ("read", "write", "merge")
    }
    for method, path, scope in operations:
        anonymous = http.request(method, f"/api/v1{path}")
        assert (anonymous.status_code, anonymous.json()["code"]) == (401, "unauthorized"), path
        refused = without[scope].request(method, path)
        assert (refused.status_code, scope in refused.json()["detail"]) == (403, True), path
    merging = [path.rpartition("/")[2] for _method, path, scope in operations if scope == "merge"]
    assert sorted(merging) == ["merge", "notes", "pull-request", "restore", "restore", "revert"]


def test_a_read_only_token_is_refused_every_write(site, connect, operations, repo, finished):
    reader = connect("read")
    for _ in range(2):  # Reads store what git says of the job, and then which files to watch.
        reader.get(f"/jobs/{finished.pk}")
    before = state(repo)
    writes = [path for method, path, _scope in operations if method != "GET"]
    assert [reader.post(path, json={"text": "x"}).status_code for path in writes] == [403] * 18

    values = {
        "repo": "app",
        "job_id": finished.pk,
        "decision_id": finished.pk,
        "brief": "b",
        "title": "t",
        "text": "x",
    }
    with open_chat(site.public_url, BearerAuth(reader.token)) as chat:
        tools = [
            tool for tool in chat.run(chat.client.list_tools).tools if not tool.annotations.read_only_hint
        ]
        for tool in tools:
            arguments = {name: values[name] for name in tool.input_schema["properties"] if name in values}
            assert f"needs the {TOOLS[tool.name].scope} scope" in chat.refusal(tool.name, **arguments)
        assert len(tools) == 14
        assert chat("get_job", job_id=finished.pk)["status"] == "done"
    assert state(repo) == before


def test_a_permission_needs_approve(site, connect, repo, make_job):
    job = make_job(repo, status="waiting_decision")
    asked = job.decisions.create(repo=repo, kind="permission", title="curl example.com")
    writer = connect("read", "write", "merge")
    assert writer.post(f"/decisions/{asked.pk}/answer").status_code == 403
    with open_chat(site.url, BearerAuth(writer.token)) as chat:
        assert "approve scope" in chat.refusal("answer_decision", decision_id=asked.pk, text="Allow")
    assert connect().post(f"/decisions/{asked.pk}/answer").json()["status"] == "answered"


def test_a_token_is_hashed_shows_its_use_and_can_be_revoked(api):
    assert api.token not in str(Token.objects.values().get())
    assert Token.objects.get().last_used_at is None
    assert api.get("/status").status_code == api.post(api.base_url.join("/mcp"), json=PING).status_code == 200
    assert Token.objects.get().last_used_at
    revoke_token(token=Token.objects.get(), by=OWNER)
    assert api.get("/status").status_code == api.post(api.base_url.join("/mcp"), json=PING).status_code == 401


def test_mcp_takes_any_host_and_a_final_slash_but_no_foreign_page(site, api):
    def status(path, **headers):
        return api.post(site.public_url + path, json=PING, headers=headers).status_code

    assert (
        status("/mcp/")
        == status("/mcp", Host="tunnel.example")
        == status("/mcp", Origin="https://claude.ai")
        == 200
    )
    assert status("/mcp", Origin="https://elsewhere.example") == 403


def sample_paths(patterns, prefix=""):
    for each in patterns:
        template, _names = normalize(each.pattern.regex.pattern)[0]
        path = prefix + re.sub(r"%\(\w+\)s", "1", template)
        yield from sample_paths(each.url_patterns, path) if isinstance(each, URLResolver) else [f"/{path}"]


def test_the_public_socket_serves_only_mcp_and_oauth(site, api, admin_client):
    paths = {*sample_paths(get_resolver().url_patterns), "/mcp", "/static/ccbridge/phone.css", "/token/"}
    assert {"/admin/login/", "/api/v1/jobs/1", "/healthz", "/login/1/", "/oauth/authorize"} < paths
    api.cookies.update({name: cookie.value for name, cookie in admin_client.cookies.items()})
    private_host = {"Host": site.url.removeprefix("http://")}
    served = {
        path
        for path in paths
        for method in ("GET", "POST")
        if "serves only /mcp" not in api.request(method, site.public_url + path, headers=private_host).text
    }
    assert served == {
        "/mcp",
        "/.well-known/oauth-protected-resource",
        "/.well-known/oauth-protected-resource/mcp",
        "/.well-known/oauth-authorization-server",
        "/authorize",
        "/token",
        "/revoke",
    }
    assert api.get(f"{site.url}/admin/").status_code == 200
