"""How REST and MCP answer a merge that has to be checked."""

import pytest

from ccbridge.web.mcp import writing_tools
from jobs.merging import worker
from jobs.merging.queue import queue_of
from jobs.models import Job
from repos.models import Repo
from tests.support.helpers import commit


@pytest.fixture
def behind(finished):
    """A job whose base has moved, and whose merge passes unless the base has the file `broken`."""
    Repo.objects.update(check_command="! cat broken")
    Job.objects.update(passed_head=finished.workspace().head())
    commit(finished.repo.path, {"other.txt": "x"})
    return finished


def test_rest_answers_202_past_wait_and_200_only_when_merged(api, connect, behind):
    route = f"/jobs/{behind.pk}/merge"
    assert api.post(route, json={"wait": -1}).status_code == 422
    for client in (api, api, connect("merge", name="blind")):
        answer = client.post(route, json={"wait": 0, "request_id": "one"})
        assert (answer.status_code, answer.json()["merge_pending"]) == (202, True)
    assert api.get("/jobs").json()["items"][0]["merge_pending"] is True
    commit(behind.repo.path, {"broken": "the cause"})
    refused = api.post(route)
    assert (refused.status_code, refused.json()["code"]) == (409, "check_failed")
    assert "the cause" in refused.json()["detail"]
    job = api.get(f"/jobs/{behind.pk}").json()
    assert (job["merge_pending"], job["merge_blockers"]) == (False, ["check_failed"])
    assert "the cause" in job["check_output"]
    Repo.objects.update(check_command="true")
    answer = api.post(route)
    assert (answer.status_code, answer.json()["status"]) == (200, "merged")


def test_the_tool_answers_in_time_whatever_the_wait(chat, behind, monkeypatch):
    monkeypatch.setattr(writing_tools, "_MERGE_WAIT_SECONDS", 0.1)
    for options in ({}, {"wait": 3600}):
        answer = chat("merge_job", job_id=behind.pk, **options)
        assert (answer["merge_pending"], answer["queued_merge"]["state"]) == (True, "waiting")
    worker.run_queue(queue_of(behind))
    job = chat("get_job", job_id=behind.pk, wait=30)
    assert job["status"] == "merged" and "merge_pending" not in job
