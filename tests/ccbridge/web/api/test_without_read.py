"""A token without the read scope can write, and learns nothing by it."""

import pytest
from mcp.client.oauth import BearerAuth

from jobs.api.schemas import DecisionOut, JobOut
from jobs.models import Denial, Hold, Job
from tests.ccbridge.web.api.helpers import open_chat
from tests.jobs.admin import stage
from tests.support.helpers import write

REPORT = "PRIVATE report\n\n## Decisions needed\n1. PRIVATE?\n   - PRIVATE a (recommended)\n   - PRIVATE b\n"
WRITES = {"reply": {"text": "x"}, "close": {}, "cancel": {}, "merge": {}}


@pytest.fixture
def job(repo):
    job = stage.start(stage.submit(repo, "PRIVATE brief", labels={"PRIVATE": "PRIVATE"}))
    stage.commit(job, {"PRIVATE.txt": "x"}, "PRIVATE subject")
    Denial.objects.create(job=job, command="PRIVATE", reason="PRIVATE")
    Job.objects.update(check_output="PRIVATE", result={"id": "PRIVATE"})
    return stage.finish(job, REPORT)


def is_private(text):
    return "private" in text.lower()


@pytest.mark.parametrize("action", WRITES)
def test_a_write_and_its_replay_keep_their_shape_without_content(connect, job, action):
    writer = connect("merge" if action == "merge" else "write")

    for _ in range(2):
        answer = writer.post(f"/jobs/{job.pk}/{action}", json={**WRITES[action], "request_id": "r"})

        assert (answer.status_code, is_private(answer.text)) == (200, False)
        assert answer.json().keys() == JobOut.model_fields.keys()
        shown = JobOut.model_validate(answer.json())
        assert (shown.id, shown.report, shown.commits) == (job.pk, None, [])
        assert shown.status == Job.objects.get().status != job.status


def test_an_answered_decision_is_empty_too(connect, job):
    answer = connect("write").post(f"/decisions/{job.decisions.get().pk}/answer", json={"text": "x"})

    assert (DecisionOut.model_validate(answer.json()).status, is_private(answer.text)) == ("answered", False)


def test_a_refusal_keeps_its_code_and_names_nothing(site, connect, job):
    write(job.workspace().path, {"PRIVATE draft.txt": "x"})
    merger = connect("merge")

    refusal = merger.post(f"/jobs/{job.pk}/merge")

    assert (refusal.status_code, refusal.json()["code"]) == (409, "uncommitted_changes")
    assert not is_private(refusal.text)
    assert is_private(connect("merge", "read", name="reader").post(f"/jobs/{job.pk}/merge").text)
    with open_chat(site.url, BearerAuth(merger.token)) as chat:
        assert not is_private(chat.refusal("merge_job", job_id=job.pk))


def test_what_a_writer_needs_for_its_next_step_is_kept(connect, repo):
    writer = connect("write", "merge")
    Hold.objects.create(reason="login", detail="PRIVATE")

    file = writer.post("/attachments", files={"file": ("a.txt", b"abc")}).json()
    job = writer.post("/jobs", json={"repo": "app", "brief": "b", "attachments": [file["id"]]}).json()
    note = writer.post("/repos/app/notes", json={"title": "t", "text": "x"}).json()

    assert (file["size"], job["status"], job["id"]) == (3, "queued", Job.objects.get().pk)
    assert (note["path"].startswith("docs/notes/"), len(note["commit"])) == (True, 40)
    assert writer.post("/queue/pause").json()["hold"] == {
        "reason": "paused",
        **dict.fromkeys(["detail", "until", "machine", "model_family"]),
    }


def test_no_tool_answers_with_content(site, connect, job):
    calls = [
        ("answer_decision", {"decision_id": job.decisions.get().pk, "text": "x"}),
        ("cancel_job", {"job_id": job.pk}),
        ("close_job", {"job_id": job.pk}),
        ("merge_job", {"job_id": job.pk}),
        ("revert_job", {"job_id": job.pk}),
        ("reply_to_job", {"job_id": job.pk, "text": "x"}),
    ]
    with open_chat(site.url, BearerAuth(connect("write", "merge").token)) as chat:
        for tool, arguments in calls:
            for _ in range(2):
                answer = chat(tool, **arguments, request_id="r")
                assert (bool(answer["status"]), answer["title"], is_private(str(answer))) == (True, "", False)
