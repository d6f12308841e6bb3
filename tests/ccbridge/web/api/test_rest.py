"""The REST API, route by route."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext

from ccbridge.core.actors import OWNER
from ccbridge.core.tokens import create_token
from ccbridge.web.asgi import waiting
from ccbridge.web.asgi.waiting import job_poller
from jobs import lifecycle
from jobs.models import Event, Job, Status, Usage
from jobs.services.reading import still_active
from tests.ccbridge.web.api.helpers import report_files
from tests.support.helpers import eventually, git, write

JOB_FIELDS = """id repo title brief mode status waiting_on fail_type error report decisions artifacts commits
    uncommitted denials merge_blockers workspace branch head session_id cost_usd labels result url"""


def test_submit_gives_a_queued_job_and_records_who_did_it(api, repo):
    answer = api.post("/jobs", json={"repo": "app", "brief": "曲を足す\n詳しく", "labels": {"album": "1"}})
    job = answer.json()
    assert answer.status_code == 201
    assert set(JOB_FIELDS.split()) <= set(job)
    assert (job["status"], job["title"], job["labels"]) == ("queued", "曲を足す", {"album": "1"})
    assert [job[name] for name in ("waiting_on", "fail_type", "error", "report")] == [None] * 4
    events = api.get(f"/jobs/{job['id']}/events").json()["items"]
    assert [(e["kind"], e["by"]) for e in events] == [("status", "token:test"), ("owner", "token:test")]
    assert events[0]["at"].endswith("Z")
    assert api.get("/status").json() == {"hold": None, "running": 0, "queued": 1, "plan_usage": []}


def test_merge_is_refused_while_dirty_and_then_lands(api, repo, finished):
    write(finished.workspace().path, {"音源/未完.txt": "x"})
    refused = api.post(f"/jobs/{finished.pk}/merge")
    assert (refused.status_code, refused.json()["code"]) == (409, "uncommitted_changes")
    assert refused.json()["files"] == ["音源/未完.txt"]
    (finished.workspace().path / "音源/未完.txt").unlink()

    job = api.get(f"/jobs/{finished.pk}").json()
    assert (job["report"], job["merge_blockers"]) == ("Added the song.", [])
    assert [each["subject"] for each in job["commits"]] == ["Add a song"]
    [change] = api.get(f"/jobs/{finished.pk}/diff").json()["items"]
    assert (change["path"], change["status"], "+la la" in change["patch"]) == ("song.txt", "added", True)
    assert api.get(f"/jobs/{finished.pk}/diff?path=song").json()["count"] == 0

    assert (
        api.post(f"/jobs/{finished.pk}/merge", json={"expect_head": "0" * 40}).json()["code"]
        == "head_changed"
    )
    assert (
        api.post(f"/jobs/{finished.pk}/merge", json={"expect_head": job["head"]}).json()["status"] == "merged"
    )
    assert Path(repo.path, "song.txt").exists()
    assert api.post(f"/jobs/{finished.pk}/revert").json()["status"] == "cancelled"
    assert not Path(repo.path, "song.txt").exists()


def test_answer_reply_cancel_and_close(api, repo, make_job):
    job = make_job(repo, status="waiting_decision")
    asked = job.decisions.create(repo=repo, kind="question", title="Which?", options=["A", "B"])
    [listed] = api.get("/decisions?status=open&kind=question&repo=app").json()["items"]
    assert (listed["job"], listed["options"], listed["recommended"]) == (job.pk, ["A", "B"], None)
    answered = api.post(f"/decisions/{asked.pk}/answer", json={"text": "B"}).json()
    assert (answered["status"], answered["answer"], answered["answered_by"]) == (
        "answered",
        "B",
        "token:test",
    )
    assert api.post(f"/jobs/{job.pk}/close").json()["code"] == "not_at_rest"
    assert api.post(f"/jobs/{job.pk}/cancel").json()["status"] == "cancelled"

    upload = api.post("/attachments", files={"file": ("メモ.txt", b"hum")})
    assert upload.status_code == 201
    assert api.get(f"/attachments/{upload.json()['id']}/content").content == b"hum"
    assert (
        api.post(f"/jobs/{job.pk}/reply", json={"attachments": [upload.json()["id"]]}).json()["status"]
        == "queued"
    )
    assert job.messages.last().attachments.get().file.read_bytes() == b"hum"
    Job.objects.update(waiting_on="terminal")
    assert api.post(f"/jobs/{job.pk}/run-anyway").json()["waiting_on"] is None
    Job.objects.update(status="failed")
    assert api.post(f"/jobs/{job.pk}/close").json()["status"] == "done"


def test_repos_files_and_notes(api, repo):
    repo.env = {"API_KEY": "hidden-value"}
    repo.save()
    write(repo.path, {".env": "SECRET=1"})
    assert [each["name"] for each in api.get("/repos").json()["items"]] == ["app"]
    assert api.get("/repos/app").json()["env_names"] == ["API_KEY"]
    assert "hidden-value" not in api.get("/repos").text
    assert [e["path"] for e in api.get("/repos/app/files").json()["entries"]] == [
        ".gitignore",
        "README.md",
        "docs",
    ]
    assert api.get("/repos/app/files", params={"path": "docs/計画.md"}).json()["text"] == "計画\n"
    assert api.get("/repos/app/files?path=.env").status_code == 404

    note = api.post("/repos/app/notes", json={"title": "曲順", "text": "Take 3 first."})
    assert note.status_code == 201
    assert note.json()["commit"] == git(repo.path, "rev-parse", "main")
    assert "Take 3 first." in api.get("/repos/app/files", params={"path": note.json()["path"]}).json()["text"]


def test_artifact_bytes_by_range(api, finished):
    write(finished.workspace().path, {"mix.wav": bytes(range(200))})
    report_files(finished, "mix.wav", "missing.wav")
    mix, missing = api.get(f"/jobs/{finished.pk}").json()["artifacts"]
    assert (mix["kind"], mix["size"], mix["problem"]) == ("audio", 200, None)
    assert missing["url"] is None and missing["problem"]
    assert api.get("/jobs").json()["items"][0]["artifacts"] == [mix, missing]
    part = api.get(mix["url"], headers={"Range": "bytes=10-11"})
    assert (part.status_code, part.content) == (206, bytes([10, 11]))
    assert api.head(mix["url"]).headers["Content-Length"] == "200"
    assert api.get(f"/artifacts/{missing['id']}/content").json()["code"] == "not_served"


def test_pause_usage_and_ledger(api, repo, make_job):
    assert api.post("/queue/pause").json()["hold"]["reason"] == "paused"
    assert api.post("/queue/resume").json()["hold"] is None
    job = make_job(repo, status="failed", labels={"album": "1"})
    run = job.runs.create(number=1, status="failed", fail_type="timeout", reason="Too slow.")
    Usage.objects.create(repo=repo, run=run, model="opus", input_tokens=7, cost_usd=0.5)
    usage = api.get("/usage").json()
    assert (usage["total"]["cost_usd"], usage["by_model"][0]["name"]) == (0.5, "opus")
    ledger = api.get("/ledger?label=album").json()
    assert [(each["job"], each["reason"]) for each in ledger["items"]] == [(job.pk, "Too slow.")]
    assert ledger["counts"] == {"fail_type": {"timeout": 1}, "repo": {"app": 1}, "label": {"album=1": 1}}


def test_jobs_are_filtered_and_paged(api, repo, make_job):
    first, second, third = (make_job(repo, title=title) for title in ("100% mix", "Master", "ミックス"))
    Job.objects.filter(pk=second.pk).update(status="done")
    second.runs.create(number=1, report="The limiter is gone.")

    def found(**query):
        page = api.get("/jobs", params=query).json()
        return [job["id"] for job in page["items"]], page["count"]

    assert found(limit=1, offset=1) == ([second.pk], 3)
    assert found(status="queued", repo="app", q="") == ([third.pk, first.pk], 2)
    assert found(q="%") == ([first.pk], 1)
    assert found(q="LIMITER master") == ([second.pk], 1)
    assert "report" not in api.get("/jobs").json()["items"][0]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", [1, 2, 3, 4, 5]),
        ("after=3", [4, 5]),
        ("tail=2", [4, 5]),
        ("after=1&limit=2", [2, 3]),
        ("after=9", []),
    ],
)
def test_events_are_paged(api, repo, make_job, query, expected):
    job = make_job(repo)
    for _ in range(5):
        lifecycle.log(job.pk, "tool_result", "あ" * 3000)
    page = api.get(f"/jobs/{job.pk}/events?{query}").json()
    assert ([event["seq"] for event in page["items"]], page["count"]) == (expected, 5)
    assert all(len(event["text"]) == 2000 and event["cut"] for event in page["items"])
    assert api.get(f"/jobs/{job.pk}/events/5").json()["text"] == "あ" * 3000


def test_wait_returns_once_the_job_is_at_rest(api, repo, make_job):
    job = make_job(repo, status="running")
    assert api.get(f"/jobs/{job.pk}?wait=0.1").json()["status"] == "running"
    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(api.get, f"/jobs/{job.pk}?wait=600") for _ in range(3)]
        eventually(lambda: len(job_poller._waiters) == 3)
        lifecycle.move(job.pk, leaving=["running"], to=Status.DONE)
        assert [call.result(timeout=30).json()["status"] for call in calls] == ["done"] * 3


def test_waiting_keeps_one_connection_and_renews_it_after_a_fault(api, repo, make_job, monkeypatch):
    job, used = make_job(repo, status="running"), []

    def watched(job_ids):
        active = still_active(job_ids)
        used.append(connection.connection)
        if len(used) == 3:
            raise OperationalError
        return active if len(used) < 6 else set()

    monkeypatch.setattr(waiting, "still_active", watched)

    assert api.get(f"/jobs/{job.pk}?wait=600").status_code == 200
    assert used[:6] == [used[0]] * 3 + [used[3]] * 3 and used[0] is not used[3]


@pytest.mark.parametrize(
    "route", ["jobs", "decisions", "repos", "ledger", "status", "jobs/{}/events?tail=50"]
)
def test_the_number_of_queries_does_not_grow(client, make_repo, make_job, route):
    headers = {"Authorization": f"Bearer {create_token(name='test', by=OWNER)}"}

    def queries_after_adding(names):
        for name in names:
            job = make_job(repo := make_repo(name, {}), last_seq=len(names))
            run = job.runs.create(number=1, status="failed")
            job.decisions.create(repo=repo, kind="question", title="?")
            job.artifacts.create(run=run, path="big.wav", source="/big.wav", kind="audio")
            Event.objects.bulk_create(Event(job=job, seq=n + 1) for n in range(len(names)))
        with CaptureQueriesContext(connection) as queries:
            assert client.get(f"/api/v1/{route.format(job.pk)}", headers=headers).status_code == 200
        return len(queries)

    queries_after_adding("a")  # The first use of a token is recorded.
    assert queries_after_adding("b") == queries_after_adding("cdef")


def test_the_openapi_document_describes_every_route(http):
    document = http.get("/api/v1/openapi.json").json()
    operations = [operation for route in document["paths"].values() for operation in route.values()]
    assert len(operations) == 36
    assert all(operation["description"] and operation["x-scope"] for operation in operations)
