"""OAuth, as a chat host and the owner's phone go through it."""

import base64
import hashlib
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from django.utils import timezone
from oauth2_provider.models import AccessToken, Grant, RefreshToken
from playwright.sync_api import expect

from ccbridge.web.models import Connector
from tests.support.browser import assert_fits_a_phone, log_in

CLAUDE = "https://claude.ai/oauth/mcp-oauth-client-metadata"
CALLBACK = "https://claude.ai/api/mcp/auth_callback"
VERIFIER = "v" * 50
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")


class Host:
    """Plays the chat host. Its callback is only ever read from a redirect, never called."""

    def __init__(self, site, http, owner):
        self.site, self.http, self.owner = site, http, owner

    def consent_path(self, **changes):
        query = {
            "response_type": "code",
            "client_id": CLAUDE,
            "redirect_uri": CALLBACK,
            "state": "s1",
            "code_challenge": CHALLENGE,
            "code_challenge_method": "S256",
            "resource": f"{self.site.public_url}/mcp",
            **changes,
        }
        return "/oauth/authorize?" + urlencode({name: value for name, value in query.items() if value})

    def consent(self, granted=("read", "write"), **changes):
        return query_of(self.owner.post(self.consent_path(**changes), {"allow": "1", "granted": granted}).url)

    def post(self, path, **form):
        return self.http.post(self.site.public_url + path, data={"client_id": CLAUDE, **form})

    def exchange(self, code, **changes):
        form = {"code": code, "redirect_uri": CALLBACK, "code_verifier": VERIFIER, **changes}
        return self.post("/token", grant_type="authorization_code", **form)

    def connect(self, *granted, **changes):
        return self.exchange(self.consent(*granted, **changes)["code"]).json()

    def refresh(self, tokens, **form):
        return self.post("/token", grant_type="refresh_token", refresh_token=tokens["refresh_token"], **form)

    def call(self, tokens, tool="get_status", **arguments):
        message = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": tool, "arguments": arguments},
        }
        headers = {"Authorization": f"Bearer {tokens['access_token']}"}
        return self.http.post(f"{self.site.public_url}/mcp", json=message, headers=headers)


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


@pytest.fixture
def host(site, http, admin_client):
    return Host(site, http, admin_client)


def test_discovery_leads_from_the_401_to_the_private_consent_page(site, http):
    for origin in (site.url, site.public_url):
        refused = http.post(f"{origin}/mcp")
        metadata = f"{origin}/.well-known/oauth-protected-resource/mcp"
        assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (
            401,
            f'Bearer resource_metadata="{metadata}"',
        )
        resource = http.get(metadata).json()
        assert (resource["resource"], resource["authorization_servers"]) == (
            f"{origin}/mcp",
            [site.public_url],
        )
    server = http.get(f"{site.public_url}/.well-known/oauth-authorization-server").json()
    assert (server["issuer"], server["token_endpoint"]) == (site.public_url, f"{site.public_url}/token")
    assert server["code_challenge_methods_supported"] == ["S256"] and "registration_endpoint" not in server
    assert server["authorization_endpoint"] == f"{site.url}/oauth/authorize"
    guessed = http.get(f"{site.public_url}/authorize?state=a%20b")
    assert guessed.headers["Location"] == f"{server['authorization_endpoint']}?state=a+b"


def test_consent_needs_the_login_and_the_form(host, http, admin_client):
    assert http.get(host.consent_path()).headers["Location"].startswith("/admin/login/?next=/oauth/authorize")
    assert not Connector.objects.exists()
    http.cookies.update({name: cookie.value for name, cookie in admin_client.cookies.items()})
    assert http.post(host.consent_path(), data={"allow": "1", "granted": "read"}).status_code == 403
    host.connect()
    assert http.get(host.consent_path(approval_prompt="auto", scope="read")).status_code == 200
    assert not Grant.objects.exists()


def test_a_chat_gets_the_ticked_scopes_and_acts_under_its_name(host, http, site, repo):
    answer = host.consent(["read", "write", "approve", "configure"], scope="read write merge offline_access")
    assert (answer["state"], answer["iss"]) == ("s1", site.public_url)
    tokens = host.exchange(answer["code"]).json()
    assert tokens["scope"] == "read write"
    host.call(tokens, "submit_job", repo="app", brief="Mix it")
    assert repo.jobs.get().created_by == "chat:claude.ai"
    assert "needs the merge scope" in host.call(tokens, "merge_job", job_id=1).text
    assert (
        http.get("/api/v1/status", headers={"Authorization": f"Bearer {tokens['access_token']}"}).status_code
        == 401
    )
    stored = str([*AccessToken.objects.values(), *RefreshToken.objects.values()])
    assert tokens["access_token"] not in stored and tokens["refresh_token"] not in stored


def test_a_code_works_once_and_only_with_its_verifier(host):
    code = host.consent()["code"]
    assert host.exchange(code, code_verifier="w" * 50).json()["error"] == "invalid_grant"
    assert host.exchange(code).status_code == 200
    assert host.exchange(code).json()["error"] == "invalid_grant"


def test_refresh_rotates_and_cannot_widen(host):
    first = host.connect()
    AccessToken.objects.update(expires=timezone.now() - timedelta(days=1))
    assert 'error="invalid_token"' in host.call(first).headers["WWW-Authenticate"]
    host.connect()  # Which clears expired rows away.
    assert host.refresh(first, scope="read approve").json()["error"] == "invalid_scope"
    second = host.refresh(first).json()
    assert (host.call(second).status_code, second["scope"]) == (200, "read write")
    assert host.refresh(first).status_code == 400
    assert host.post("/revoke", token=second["refresh_token"]).status_code == 200
    assert host.call(second).status_code == 401


def test_a_token_for_another_server_is_refused(host):
    tokens = host.exchange(host.consent(resource="")["code"], resource="https://other.example/mcp").json()
    assert host.call(tokens).status_code == 401
    assert host.call(host.connect(resource="")).status_code == 200


def test_a_request_that_is_not_valid_gets_no_code(host, admin_client):
    for changes, cause in [
        ({"client_id": "https://other.example/client.json"}, "add a connector"),
        ({"redirect_uri": "https://other.example/callback"}, "add a connector"),
        ({"resource": "https://other.example/mcp"}, "CCBRIDGE_PUBLIC_URL"),
        ({"client_id": ""}, "connect again"),
        ({"client_id": "\0"}, "invalid_request"),
    ]:
        page = admin_client.post(host.consent_path(**changes), {"allow": "1", "granted": "read"})
        assert (page.status_code, cause in page.text) == (400, True), changes
    for changes in (
        {"code_challenge": ""},
        {"code_challenge": "c" * 200},
        {"code_challenge_method": "plain"},
        {"code_challenge_method": ""},
        {"response_type": "token"},
    ):
        assert "error" in host.consent(**changes), changes
    cancelled = query_of(admin_client.post(host.consent_path(), {"deny": "1", "granted": "read"}).url)
    assert (cancelled["error"], cancelled["state"], cancelled["iss"]) == (
        "access_denied",
        "s1",
        host.site.public_url,
    )
    unticked = admin_client.post(host.consent_path(), {"allow": "1"}).text
    assert ("Tick at least one" in unticked, " checked" in unticked) == (True, False)
    assert not Grant.objects.exists()


def test_the_token_endpoints_refuse_bad_input(host, http):
    host.connect()
    for grant_type in ("password", "client_credentials", "urn:ietf:params:oauth:grant-type:device_code", ""):
        assert host.post("/token", grant_type=grant_type).json() == {"error": "unsupported_grant_type"}
    assert host.exchange("\0").status_code == host.exchange("歌").status_code == 400
    assert host.exchange(host.consent()["code"], code_verifier="歌" * 50).status_code == 400
    assert host.post("/token?a=%zz", grant_type="refresh_token").status_code == 400
    assert host.post("/revoke?a=%zz").status_code == host.post("/revoke").status_code == 400


@pytest.fixture
def callback():
    """Another origin for the browser to be sent to."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/callback"
        server.shutdown()


def test_the_owner_adds_connects_and_revokes_on_a_phone(host, site, admin_client, open_phone, callback):
    claude = host.connect()
    page = open_phone()
    log_in(page, site.url, admin_client)
    page.goto(f"{site.url}/admin/web/connector/add/")
    page.get_by_label("Name").fill("<b>Studio</b>")
    page.get_by_label("Callback addresses").fill("javascript:alert(1)")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".errorlist")).to_contain_text("must start with https://")
    page.get_by_label("Callback addresses").fill(f" {callback}\n\n")
    page.get_by_role("button", name="Save").click()
    card = page.locator(".card", has_text="<b>Studio</b>")
    client = {"client_id": card.locator("code").inner_text(), "redirect_uri": callback}

    page.goto(site.url + host.consent_path(**client))
    assert_fits_a_phone(page)
    expect(page.get_by_label("approve")).not_to_be_checked()
    page.get_by_label("commit notes").uncheck()
    page.get_by_role("button", name="Connect").click()
    page.wait_for_url(f"{callback}?*")
    studio = host.exchange(query_of(page.url)["code"], **client).json()
    assert studio["scope"] == "read write"

    page.goto(f"{site.url}/admin/web/connector/")
    assert_fits_a_phone(page)
    claude = host.refresh(claude).json()  # The page is now out of date.
    page.locator(".card", has=page.get_by_text("claude.ai", exact=True)).get_by_text("Revoke").click()
    expect(page.locator(".messagelist")).to_contain_text("Revoked")
    assert (host.call(claude).status_code, host.refresh(claude).status_code) == (401, 400)
    assert host.call(studio).status_code == 200

    card.get_by_role("link", name="Delete").click()
    page.locator("main [type=submit]").click()
    expect(page.locator(".card")).to_have_count(1)
    assert host.call(studio).status_code == 401
