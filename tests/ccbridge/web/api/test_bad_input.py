"""Repeats, limits and bad input get one clear answer, and lose nothing."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from ccbridge.core.models import Receipt
from jobs.models import Attachment, Job
from jobs.services import attachments

JOB = {"repo": "app", "brief": "Mix it"}
MB = 1024 * 1024


def error(answer):
    assert set(answer.json()) == {"code", "detail"}
    return answer.status_code, answer.json()["code"]


def test_a_request_id_acts_once_for_its_caller_and_route(api, connect, repo):
    body = {**JOB, "request_id": "r1"}
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: api.post("/jobs", json=body), range(4)))
    assert {(answer.status_code, answer.text) for answer in answers} == {(201, answers[0].text)}
    job = Job.objects.get()
    assert error(api.post("/jobs", json={**body, "brief": "Else"})) == (409, "request_id_reused")
    assert api.post(f"/jobs/{job.pk}/cancel", json={"request_id": "r1"}).json()["status"] == "cancelled"
    assert api.post("/jobs", json=body).text == answers[0].text
    assert connect().post("/jobs", json=body).json()["id"] != job.pk


def test_a_refusal_does_not_use_up_a_request_id(api, repo):
    assert api.post("/jobs", json={**JOB, "repo": "ap", "request_id": "r1"}).status_code == 404
    assert api.post("/jobs", json={**JOB, "request_id": "r1"}).status_code == 201


def test_a_crash_before_the_response_is_stored_makes_no_second_job(api, repo):
    first = api.post("/jobs", json={**JOB, "request_id": "r1"}).json()
    Receipt.objects.all().delete()
    assert api.post("/jobs", json={**JOB, "request_id": "r1"}).json()["id"] == first["id"]


def test_an_upload_is_repeatable_too(api):
    def upload(content):
        return api.post("/attachments", files={"file": ("a.txt", content)}, data={"request_id": "r1"})

    assert upload(b"one").json() == upload(b"one").json()
    assert error(upload(b"two")) == (409, "request_id_reused")
    assert Attachment.objects.get().file.read_bytes() == b"one"


def test_text_may_be_1_mb(api, repo):
    job = api.post("/jobs", content=json.dumps({**JOB, "brief": "é" * (MB // 2)})).json()
    assert job["brief"] == "é" * (MB // 2)
    for path, body in [
        ("/jobs", {**JOB, "brief": "x" * (MB + 1)}),
        ("/jobs", {**JOB, "brief": "x" * 9 * MB}),
        (f"/jobs/{job['id']}/reply", {"text": "あ" * (MB // 2)}),
        ("/repos/app/notes", {"title": "Long", "text": "x" * (MB + 1)}),
    ]:
        answer = api.post(path, json=body)
        assert error(answer) == (413, "too_large") and "1 MB" in answer.text
    assert "1 MB" in api.post(api.base_url.join("/mcp"), content=b" " * 9 * MB).json()["detail"]


def test_a_large_upload_needs_a_token_and_has_a_limit(api, http, monkeypatch):
    file = {"file": ("mix.wav", b"x" * 2 * MB)}
    assert error(http.post("/api/v1/attachments", files=file)) == (401, "unauthorized")
    assert api.post("/attachments", files=file).json()["size"] == 2 * MB
    monkeypatch.setattr(attachments, "MAX_BYTES", MB)
    assert error(api.post("/attachments", files=file)) == (413, "too_large")
    assert error(api.post("/attachments", content=iter([b"x" * MB] * 2))) == (413, "too_large")


def test_nul_and_lone_surrogates_are_replaced(api, repo):
    body = {**JOB, "brief": "a\0b\ud800", "title": "\udfff", "labels": {"\0": "\ud800"}, "request_id": "\0"}
    job = api.post("/jobs", content=json.dumps(body)).json()
    assert (job["brief"], job["title"], job["labels"]) == ("a\ufffdb\ufffd", "\ufffd", {"\ufffd": "\ufffd"})
    assert api.get("/jobs?q=a%00b").json()["count"] == 1
    assert (
        error(api.get("/repos/a%00%ff")) == error(api.get("/repos/app/files?path=%00")) == (404, "not_found")
    )


def test_a_body_saved_on_windows_reads_the_same(api, repo):
    text = json.dumps({**JOB, "brief": "曲"}, ensure_ascii=False, indent=1).replace("\n", "\r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        assert api.post("/jobs", content=text.encode(encoding)).json()["brief"] == "曲"
    assert "UTF-8" in api.post("/jobs", content=text.encode("shift_jis")).json()["detail"]


def test_ids_that_cannot_exist(api, finished):
    for number in (0, -1, 2**31, 2**63, 10**40):
        for path in (
            f"/jobs/{number}?wait=40",
            f"/jobs/{number}/events",
            f"/jobs/{finished.pk}/events/{number}",
            f"/artifacts/{number}/content",
        ):
            assert error(api.get(path)) == (404, "not_found"), path
        for path in (f"/jobs/{number}/merge", f"/jobs/{number}/cancel", f"/decisions/{number}/answer"):
            assert error(api.post(path)) == (404, "not_found"), path
        for field in ("depends_on", "attachments"):
            assert error(api.post("/jobs", json={**JOB, field: [number]})) == (422, "invalid")
    assert api.get(f"/jobs/{finished.pk}/events?after={2**53 - 1}&offset={2**53 - 1}").json()["items"] == []


BAD_BODIES = {
    "": "JSON object",
    "{": "not valid JSON",
    "[" * 100_000: "not valid JSON",
    "[]": "JSON object",
    '{"repo": "app"}': "`brief` is missing",
    '{"repo": "app", "brief": " "}': "empty",
    '{"repo": "app", "brief": 1}': "`brief` is not valid",
    '{"repo": "app", "brief": "x", "planfirst": true}': "no field `planfirst`",
    '{"repo": "app", "brief": "x", "labels": {"a": NaN}}': "`labels` is not valid",
}


def test_a_bad_body_names_its_cause(api, repo):
    for body, cause in BAD_BODIES.items():
        answer = api.post("/jobs", content=body)
        assert error(answer) == (422, "invalid")
        assert cause in answer.json()["detail"]
    assert not Job.objects.exists()


@pytest.mark.parametrize(
    ("request_line", "status"),
    [
        ("GET /", 404),
        ("POST /nothing", 404),
        ("DELETE /jobs/1", 405),
        ("GET /jobs/one", 422),
        ("GET /jobs/1?wait=-1", 422),
        ("GET /jobs?status=finished", 422),
        (f"GET /jobs?offset={10**30}", 422),
        ("POST /attachments", 422),
    ],
)
def test_every_error_has_the_one_shape(api, request_line, status):
    assert error(api.request(*request_line.split()))[0] == status
