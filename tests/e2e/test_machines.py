"""Two real services on a real PostgreSQL, neither of which can see the other's folders."""

import fcntl
import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import psycopg
import pytest
import requests

from ccbridge.demo.model import fail, say
from tests.support.bridge import log_in
from tests.support.helpers import eventually, git
from tests.support.machines import machines
from tests.support.postgres import restartable_postgres
from tests.support.steps import WAITING, bash, commit_file, wait_for_file

pytestmark = pytest.mark.long

QUESTION = "## Decisions needed\n1. Which tone?\n   - A. Warm (recommended)\n   - B. Dry"
REPORT = f"Added a greeting.\n\n## Artifacts to review\n- `greeting.txt`\n\n{QUESTION}"


class Alerts(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.titles.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["title"])
        self.server.may_answer.wait()
        self.send_response(200)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def alerts():
    with ThreadingHTTPServer(("127.0.0.1", 0), Alerts) as server:
        server.titles, server.may_answer = [], Event()
        server.may_answer.set()
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def postgres():
    with restartable_postgres() as server:
        yield server


@pytest.fixture(scope="module")
def pair(bridge_template, tmp_path_factory, postgres, alerts):
    """Only the laptop knows where alerts go."""
    env = {"laptop": {"CCBRIDGE_NOTIFY": f"json://127.0.0.1:{alerts.server_port}/"}}
    root = tmp_path_factory.mktemp("machines")
    with machines(root, bridge_template.code, postgres.url, ["laptop", "studio"], env) as both:
        yield both


def browser_on(machine):
    return log_in(machine.command("login_link").stdout.splitlines()[0])


def call_tool(machine, name, **arguments):
    call = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": name, "arguments": arguments},
    }
    answer = machine.request(
        "POST", "/mcp", json=call, headers={"Accept": "application/json, text/event-stream"}
    )
    return json.loads(answer.json()["result"]["content"][0]["text"])


def test_the_main_job_on_one_machine_through_the_other(pair, alerts):
    laptop, studio = pair
    checkout = studio.add_repo(
        "album", **WAITING, preview=f"{sys.executable} -m http.server -b 127.0.0.1 $PORT"
    )
    upload = laptop.request(
        "POST", "/api/v1/attachments", files={"file": ("memo.txt", b"Sing it low")}
    ).json()
    go_on = studio.root / "go-on"
    steer = studio.script(commit_file("greeting.txt", "hello"), say(REPORT))
    first = studio.script(bash("cat ../attachments/*/memo.txt"), wait_for_file(go_on))

    assert laptop.post("/jobs", repo="album", brief="x", base_branch="nope", expect=(409, 422))["detail"]
    job = laptop.submit("album", first, title="Greeting", attachments=[upload["id"]])
    eventually(lambda: laptop.job(job)["activity"] and go_on.with_suffix(".log").exists(), 150, studio.logs)
    listed = {each["name"]: (each["online"], each["running"]) for each in laptop.get("/machines")["items"]}
    assert listed == {"laptop": (True, 0), "studio": (True, 1)}
    laptop.reply(job, steer)
    eventually(lambda: any("Sing it low" in event["text"] for event in laptop.events(job)))
    go_on.touch()
    job = laptop.wait(job, "waiting_decision")

    assert (job["machine"], job["workspace"].startswith(str(studio.data))) == ("studio", True)
    assert not laptop.model.requests
    assert "+hello" in laptop.get(f"/jobs/{job['id']}/diff")["items"][0]["patch"]
    content = f"/api/v1/artifacts/{job['artifacts'][0]['id']}/content"
    part = laptop.request("GET", content, headers={"Range": "bytes=1-3"})
    assert (part.status_code, part.text, part.headers["Content-Range"]) == (206, "ell", "bytes 1-3/6")
    assert part.headers["Content-Security-Policy"].startswith("sandbox")
    assert laptop.request("GET", content, headers={"If-None-Match": part.headers["ETag"]}).status_code == 304
    assert laptop.request("HEAD", content).headers["Content-Length"] == "6"
    assert "greeting.txt" in requests.Session().get(laptop.act(job, "preview")["url"]).text
    assert call_tool(laptop, "get_artifact", artifact_id=job["artifacts"][0]["id"])["text"] == "hello\n"
    assert call_tool(laptop, "get_job", job_id=job["id"])["url"].startswith(laptop.url)

    browser, page = browser_on(laptop), f"{laptop.url}/admin/jobs/job/{job['id']}"
    html = browser.get(f"{page}/change/").text
    assert "Add greeting.txt" in html and 'id="machine">studio' in html and "machine-away" not in html
    assert "hello" in browser.get(f"{page}/diff/", params={"path": "greeting.txt"}).text
    assert (
        "返信" not in html
        and "返信" in browser.get(f"{page}/change/", headers={"Accept-Language": "ja"}).text
    )
    browser.get(f"{page}/change/", headers={"Accept-Language": "en"})
    assert "album" in browser.get(f"{laptop.url}/admin/repos/repo/1/change/").text
    assert browser_on(studio).get(f"{studio.url}/admin/file/attached/{upload['id']}/").text == "Sing it low"
    answer = {
        "csrfmiddlewaretoken": re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', html)[1],
        "text": studio.script(say("Warm it is.")),
    }
    browser.post(f"{laptop.url}/admin/do/answer/{job['decisions'][0]['id']}/", answer).raise_for_status()
    laptop.wait_until(job, status="done")

    assert laptop.act(job, "merge")["status"] == "merged"
    assert (checkout / "greeting.txt").read_text() == "hello\n"
    assert laptop.get("/repos/album/files", path="greeting.txt")["text"] == "hello\n"
    assert (checkout / laptop.post("/repos/album/notes", title="Tone", text="Warm")["path"]).exists()
    assert [each["path"] for each in laptop.get("/repos/album/search", q="hello")["items"]] == [
        "greeting.txt"
    ]
    assert laptop.act(job, "revert")["status"] == "cancelled"
    assert not (checkout / "greeting.txt").exists() and git(checkout, "status", "--porcelain") == ""
    eventually(lambda: sum(title.endswith("Greeting") for title in alerts.titles) >= 2, 150, studio.logs)
    assert sum(title.endswith("Greeting") for title in alerts.titles) == 2
    assert "Traceback" not in laptop.logs() + studio.logs()


def test_a_stage_is_fed_from_another_machine_and_a_file_is_restored_there(pair):
    laptop, studio = pair
    takes = studio.add_repo("takes", {".gitignore": "*.wav\n"}, mode="direct", allow=["sh -c"])
    (takes / "vocal.wav").write_text("only copy")
    laptop.add_repo("digest", sandbox=False)
    overwrite = bash("sh -c 'echo louder > vocal.wav; mkdir -p out; echo 3 dB > out/levels.wav'")
    mix = laptop.submit(
        "takes", studio.script(overwrite, say("Mixed.\n\n## Artifacts to review\n- `out/levels.wav`"))
    )
    reading = laptop.script(bash(f"cat in/jobs/{mix['id']}/levels.wav"), say("Read."))

    studio.wait(studio.submit("digest", reading, staged=True, depends_on=[mix["id"]]), "done")

    assert "3 dB" in laptop.results_of(reading)[0].text
    changed = {each["path"]: each["change"] for each in laptop.get(f"/jobs/{mix['id']}/files")["items"]}
    assert changed["vocal.wav"] == "modified"
    laptop.act(mix, "files/restore", path="vocal.wav")
    assert (takes / "vocal.wav").read_text() == "only copy"


def test_a_sleeping_machine_is_away_and_its_jobs_go_on_when_it_wakes(pair):
    laptop, studio = pair
    checkout, go_on = studio.add_repo("sleepy", **WAITING), studio.root / "wake"
    report = say("Made.\n\n## Artifacts to review\n- `a.txt`")
    done = laptop.wait(laptop.submit("sleepy", studio.script(commit_file("a.txt"), report)), "done")
    running = laptop.submit("sleepy", studio.script(wait_for_file(go_on), say("Waited.")))
    eventually(go_on.with_suffix(".log").exists, 150, studio.logs)
    browser = browser_on(laptop)

    studio.freeze()
    try:
        assert laptop.act(done, "merge", expect=409)["code"] == "machine_away"
        queued = laptop.submit("sleepy", studio.script(commit_file("b.txt"), say("Later.")))
        assert (queued["status"], queued["waiting_on"]) == ("queued", "machine")
        laptop.wait_until(running, status="running", waiting_on="machine")
        for path in ("diff", "files"):
            assert laptop.request("GET", f"/api/v1/jobs/{done['id']}/{path}").json()["code"] == "machine_away"
        content = laptop.request("GET", f"/api/v1/artifacts/{done['artifacts'][0]['id']}/content")
        assert content.json()["code"] == "machine_away"
        seen = laptop.job(done)
        assert (seen["report"], seen["commits"]) == (done["report"], done["commits"])
        assert seen["merge_blockers"] == ["machine_away"]
        for job in (done, running, queued):
            assert 'id="machine-away"' in browser.get(f"{laptop.url}/admin/jobs/job/{job['id']}/change/").text
        assert "away" in browser.get(f"{laptop.url}/admin/core/machine/").text
    finally:
        studio.thaw()
    go_on.touch()

    assert laptop.wait(running, "done")["report"] == "Waited."
    assert laptop.wait(queued, "done")["base_branch"] == "main"
    assert laptop.job(done)["status"] == "done" and not (checkout / "a.txt").exists()
    assert go_on.with_suffix(".log").read_text() == "started\n"


def test_a_login_holds_one_machine_and_a_newer_database_holds_old_code(pair, postgres):
    laptop, studio = pair
    laptop.add_repo("here")
    studio.add_repo("there")
    answers = [fail(401, "authentication_error", "OAuth token has expired")]
    held = laptop.submit("there", studio.script(lambda request: answers[-1]))
    laptop.wait_until(held, waiting_on="login")

    studio.wait(studio.submit("here", laptop.script(say("Not held."))), "done")

    assert {each["name"]: each["login"] for each in laptop.get("/machines")["items"]} == {
        "laptop": "ok",
        "studio": "needed",
    }
    answers.append(say("In."))
    laptop.post("/queue/resume")
    laptop.wait(held, "done")

    with psycopg.connect(postgres.url, autocommit=True) as database:
        database.execute(
            "INSERT INTO django_migrations (app, name, applied) VALUES ('jobs', '9999_new', now())"
        )
        early = laptop.wait_until(laptop.submit("there", studio.script(say("Late."))), waiting_on="restart")
        assert "upgraded the database" in early["waiting_detail"]
        database.execute("DELETE FROM django_migrations WHERE name = '9999_new'")
    laptop.wait(early, "done")


def test_while_the_database_is_down_every_door_says_so(pair, postgres):
    laptop, studio = pair
    browser, logged = browser_on(laptop), len((laptop.data / "logs/web.log").read_text())
    postgres.stop("fast")
    try:
        for method, path in [
            ("POST", "/api/v1/queue/resume"),
            ("GET", "/api/v1/jobs?wait=1"),
            ("POST", "/mcp"),
        ]:
            answer = laptop.request(method, path)
            assert (answer.status_code, answer.json()["code"]) == (503, "database_away")
        page = browser.get(f"{laptop.url}/admin/", headers={"Accept": "text/html"})
        assert page.status_code == 503 and "does not answer" in page.text and "to-inbox" in page.text
    finally:
        postgres.start()

    assert "Traceback" not in (laptop.data / "logs/web.log").read_text()[logged:]
    laptop.wait_until_seen(studio, online=True)


@pytest.mark.parametrize("restarts_database", [False, True])
def test_an_alert_sent_for_a_machine_that_dies_meanwhile_is_not_sent_again(
    pair, postgres, alerts, restarts_database
):
    laptop, studio = pair
    title = f"Relayed {restarts_database}"

    def all_sent():
        return not postgres.sql("SELECT id FROM core_notification WHERE due_at IS NOT NULL")

    eventually(all_sent, 150, studio.logs)
    with (laptop.data / "run/ccbridge.core.notifications.outbox.send_due.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # So that the studio takes the alert up.
        alerts.may_answer.clear()
        try:
            [(alert,)] = postgres.sql(
                "INSERT INTO core_notification (key, title, body, page, created_at, due_at, tries, reached)"
                f" VALUES ('{title}', '{title}', '', '/', now(), now(), 0, '[]') RETURNING id"
            )
            eventually(lambda: title in alerts.titles, 150, studio.logs)
            [sender] = studio.processes("send_due")
            sender.kill()
            if restarts_database:
                postgres.stop("fast")
        finally:
            alerts.may_answer.set()
    if restarts_database:
        postgres.start()
    eventually(lambda: not postgres.sql("SELECT id FROM core_call WHERE state = 'taken'"), 150, laptop.logs)

    # The lease is over.
    postgres.sql(f"UPDATE core_notification SET due_at = now() WHERE id = {alert} RETURNING id")

    eventually(all_sent, 150, studio.logs)
    assert alerts.titles.count(title) == 1
    laptop.wait_until_seen(studio, online=True)


def test_a_retired_machine_keeps_its_history_and_may_come_back(pair):
    laptop, studio = pair
    studio.add_repo("old")
    done = laptop.wait(laptop.submit("old", studio.script(say("History."))), "done")
    assert "stop cc-bridge" in laptop.command("retire_machine", "studio", check=False).stderr
    studio.stop()
    waiting = laptop.submit("old", "Never")

    laptop.command("retire_machine", "studio")

    assert (laptop.job(waiting)["status"], laptop.job(done)["report"]) == ("failed", "History.")
    assert "retired" in laptop.act(done, "reply", text="More", expect=409)["detail"]
    assert laptop.post("/jobs", repo="old", brief="More", expect=409)["code"] == "machine_away"
    studio.start()
    laptop.wait(laptop.reply(done, studio.script(say("Back."))), "done")
