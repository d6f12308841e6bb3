"""App previews through REST, MCP and the proxy, with a real process behind them."""

import json
import shlex
import sys
from pathlib import Path

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.test import Client
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect as connect_websocket

from ccbridge.core import processes
from ccbridge.core.actors import OWNER
from ccbridge.settings.environment import own_origin
from jobs import preview_marks
from jobs.app_previews import admission, process, service
from jobs.services.cleanup import clean_up
from jobs.services.deletion import delete_job
from repos.models import Repo
from tests.ccbridge.web.api.conftest import plain_client
from tests.support import sample_app
from tests.support.helpers import eventually

SERVE = shlex.join([sys.executable, sample_app.__file__])


@pytest.fixture(autouse=True)
def previews(repo, ports, settings):
    settings.PREVIEW_PORT, settings.PREVIEW_URL = ports[2], f"http://127.0.0.1:{ports[2]}"
    Repo.objects.update(preview=SERVE)
    yield
    for preview in service.all_previews():
        preview.stop()
    service._previews.clear()


@pytest.fixture
def visitor(settings):
    with plain_client(settings.PREVIEW_URL) as client:
        yield client


def start(api, job):
    answer = api.post(f"/jobs/{job.pk}/preview")
    assert answer.status_code == 200, answer.text
    return answer.json()["url"]


def enter(visitor, link):
    return visitor.get(link, follow_redirects=True)


def processes_of(job):
    return processes.marked(preview_marks.mark_for(job))


def test_a_link_lets_one_browser_into_one_job(api, finished, repo, make_job, visitor, settings, monkeypatch):
    link = start(api, finished)
    assert link.startswith(settings.PREVIEW_URL + "/")
    assert visitor.get("/").status_code == visitor.get("/admin/").status_code == 403
    assert visitor.head(link).status_code == 405

    first = enter(visitor, link).json()
    assert Path(first["folder"]) == finished.workspace().path
    assert enter(visitor, link).json()["pid"] == first["pid"]
    with plain_client(settings.PREVIEW_URL) as stranger:
        assert enter(stranger, link).status_code == stranger.get("/").status_code == 403
        assert stranger.get("/", headers={"Cookie": "ccbridge_preview=guess"}).status_code == 403
        assert enter(stranger, start(api, finished)).json()["pid"] == first["pid"]

        other = make_job(repo, prepared=True, status="done")
        assert Path(enter(stranger, start(api, other)).json()["folder"]) == other.workspace().path
        assert visitor.get("/api/v1/status").json()["pid"] == first["pid"]
        monkeypatch.setattr(admission, "LINK_MINUTES", -1)
        assert enter(stranger, start(api, finished)).status_code == 403

    assert api.delete(f"/jobs/{finished.pk}/preview").json()["status"] == "stopped"
    assert (processes_of(finished), bool(processes_of(other))) == (set(), True)
    assert api.delete(f"/jobs/{finished.pk}/preview").status_code == 200
    start(api, finished)
    assert visitor.get("/").status_code == 403


def test_the_app_gets_and_sets_only_its_own_cookies(api, finished, visitor, settings):
    enter(visitor, start(api, finished))
    ours = f"sessionid=s; csrftoken=c; messages=m; ccbridge_preview={visitor.cookies['ccbridge_preview']}"
    cookies = ["sessionid=x; Path=/admin", "csrftoken =x", "=sessionid=x", "ccbridge_preview=x", "cart=2"]
    wanted = [
        *(("set-cookie", cookie) for cookie in cookies),
        ("clear-site-data", '"cookies"'),
        ("location", "http://127.0.0.1:PORT/next?a=1"),
    ]
    sent = {
        "Cookie": f"{ours}; theme=dark",
        "Authorization": f"Bearer {api.token}",
        "Origin": settings.PREVIEW_URL,
    }

    answer = visitor.post("/a%2Fb/日本", params=wanted, headers=sent, content=b"x" * 9_000_000)

    seen = answer.json()
    assert (seen["headers"]["cookie"], "authorization" in seen["headers"]) == ("theme=dark", False)
    assert seen["headers"]["origin"] == f"http://{seen['headers']['host']}" != settings.PREVIEW_URL
    assert (seen["target"].partition("?")[0], seen["size"]) == ("/a%2Fb/%E6%97%A5%E6%9C%AC", 9_000_000)
    assert answer.headers.get_list("set-cookie") == ["cart=2"]
    assert (answer.headers["location"], "clear-site-data" in answer.headers) == ("/next?a=1", False)
    assert visitor.post("/", content=iter([b"ab", b"c"])).json()["size"] == 3
    assert visitor.post("/", headers={"Origin": settings.BASE_URL}).status_code == 403
    assert visitor.post("/", headers={"Origin": "null", "Sec-Fetch-Site": "same-origin"}).status_code == 200
    assert visitor.get("/sw.js", headers={"Service-Worker": "script"}).status_code == 403
    with visitor.stream("GET", "/stream") as unfinished:
        assert json.loads(next(unfinished.iter_lines()))["target"] == "/stream?"


def test_a_websocket_is_relayed_for_the_admitted_page_alone(api, finished, visitor, settings):
    enter(visitor, start(api, finished))
    cookie = f"sessionid=s; ccbridge_preview={visitor.cookies['ccbridge_preview']}"

    def open_socket(cookie=cookie, origin=settings.PREVIEW_URL):
        address = settings.PREVIEW_URL.replace("http", "ws") + "/live?token=1"
        options = {"subprotocols": ["one", "two"], "origin": origin, "proxy": None}
        return connect_websocket(address, additional_headers={"Cookie": cookie}, **options)

    with open_socket() as socket:
        seen = json.loads(socket.recv(60))
        assert (socket.subprotocol, seen["target"]) == ("two", "/live?token=1")
        assert "cookie" not in seen["headers"]
        for message in ("こんにちは", "", b"\x00\xff"):
            socket.send(message)
            assert socket.recv(60) == message
        socket.send("close")
        with pytest.raises(ConnectionClosed, match="4321"):
            socket.recv(60)
    for wrong in ({"cookie": "sessionid=s"}, {"origin": settings.BASE_URL}):
        with pytest.raises(InvalidStatus, match="403"), open_socket(**wrong):
            pass


@pytest.mark.parametrize("ending", ["merge", "cancel", "idleness", "cleanup", "deletion"])
def test_it_ends_with_all_its_processes(api, repo, make_job, finished, visitor, settings, ending):
    Repo.objects.update(preview=f"(setsid sleep 600 &); {SERVE}")
    job = make_job(repo, prepared=True, status="done") if ending == "cleanup" else finished
    enter(visitor, start(api, job))
    processes.end_marked(job.key)  # As the end of a Run does.
    assert visitor.get("/").status_code == 200

    if ending == "idleness":
        settings.PREVIEW_IDLE_SECONDS = 0
    elif ending == "cleanup":
        clean_up(days=0, by=OWNER)
        assert not job.workspace().path.exists()
    elif ending == "deletion":
        delete_job(job_id=job.pk, by=OWNER)
    else:
        assert api.post(f"/jobs/{job.pk}/{ending}").status_code == 200

    eventually(lambda: visitor.get("/").status_code == 410)
    assert processes_of(job) == set()


def test_a_failure_shows_its_output_without_secrets(api, connect, finished, visitor, monkeypatch):
    path = f"/jobs/{finished.pk}/preview"
    noisy = r"seq 100000; printf '\033[31mno module\033[0m %s' $API_KEY >&2; exit 3"
    Repo.objects.update(preview=noisy, env={"API_KEY": "hunter2hunter2"})
    refusal = api.post(path).json()
    assert (refusal["code"], "exit code 3" in refusal["detail"]) == ("preview_failed", True)
    assert refusal["detail"].endswith("100000\nno module [secret]")
    assert "no module" not in connect("write").post(path).text

    Repo.objects.update(preview=SERVE)
    enter(visitor, start(api, finished))
    assert visitor.get("/crash").status_code == 502
    eventually(lambda: "the app has crashed" in visitor.get("/").text)

    Repo.objects.update(preview="echo on port 3000; sleep 600")
    monkeypatch.setattr(service, "WAIT_SECONDS", 0)
    slow = api.post(path).json()
    assert (slow["status"], enter(visitor, slow["url"]).headers["refresh"]) == ("starting", "2")
    monkeypatch.setattr(process, "START_SECONDS", 1)
    assert "on port 3000" in eventually(lambda: "did not listen" in (text := visitor.get("/").text) and text)
    assert processes_of(finished) == set()


def test_what_cannot_be_previewed_is_refused(api, repo, make_job, finished):
    def code(job_id):
        return api.post(f"/jobs/{job_id}/preview").json()["code"]

    assert code(make_job(repo).pk) == code(make_job(repo, mode="direct").pk) == "no_workspace"
    assert code(make_job(repo, prepared=True, status="cancelled").pk) == "job_ended"
    assert code(9999) == api.delete("/jobs/9999/preview").json()["code"] == "not_found"
    Repo.objects.update(preview="")
    assert code(finished.pk) == "no_preview"


def test_a_chat_starts_and_stops_one(chat, finished, visitor):
    started = chat("preview_job", job_id=finished.pk)
    assert (started["status"], enter(visitor, started["url"]).status_code) == ("running", 200)
    assert chat("preview_job", job_id=finished.pk, stop=True)["status"] == "stopped"
    assert processes_of(finished) == set()


def test_the_page_opens_one_without_scripts_unless_the_device_cannot(admin_client, finished, settings):
    address, settings.ALLOWED_HOSTS = f"/admin/jobs/job/{finished.pk}/preview/", ["*"]
    assert admin_client.get(address).status_code == 405
    away = admin_client.post(address, headers={"Host": "mac.example", "HX-Request": "true"})
    assert (away.status_code, "CCBRIDGE_PREVIEW_URL" in away.text) == (409, True)
    assert processes_of(finished) == set()
    here = admin_client.post(address, headers={"Host": "localhost"})
    assert here["Refresh"].startswith(f"0; url={settings.PREVIEW_URL}/")


def test_a_previews_form_is_refused_where_browsers_send_no_fetch_metadata(admin_client, finished, settings):
    client, token = Client(enforce_csrf_checks=True, headers={"Host": "127.0.0.1:8000"}), "a" * 32
    client.cookies.load({"sessionid": admin_client.cookies["sessionid"].value, "csrftoken": token})

    def cancel_from(origin):
        form = {"csrfmiddlewaretoken": token}
        return client.post(f"/admin/do/cancel/{finished.pk}/", form, headers={"Origin": origin}).status_code

    assert (cancel_from(settings.PREVIEW_URL), cancel_from("http://127.0.0.1:8000")) == (403, 302)


def test_the_address_of_previews_must_be_an_origin_of_its_own(monkeypatch):
    def read(value):
        monkeypatch.setenv("CCBRIDGE_PREVIEW_URL", value)
        return own_origin("CCBRIDGE_PREVIEW_URL", apart_from=("https://mac.example", ""))

    assert (read("https://mac.example:8444/"), read("")) == ("https://mac.example:8444", "")
    for wrong in ("https://MAC.example:443", "https://mac.example:8444/preview", "mac.example"):
        with pytest.raises(ImproperlyConfigured, match="Set CCBRIDGE_PREVIEW_URL"):
            read(wrong)
