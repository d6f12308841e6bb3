"""The MCP tools, through the official client."""

import base64
import io
import json
import random
import threading
from datetime import timedelta

import pytest
from django.db.models import F
from mcp.client.oauth import BearerAuth
from PIL import Image

from artifacts import store
from ccbridge.core.models import Receipt
from ccbridge.web.mcp import server
from jobs import lifecycle
from jobs.models import Denial, Event, Job, Status
from jobs.services import reading
from tests.ccbridge.web.api.helpers import open_chat, report_files
from tests.support.helpers import commit, git, write

READING = """list_terminal_sessions
    list_repos read_repo_file list_jobs get_job get_job_events get_job_diff list_decisions
    get_artifact get_status list_job_files search_repo wait_for_jobs get_usage list_machines"""
ADDING = "save_note close_job open_pull_request"
DESTRUCTIVE = """submit_job reply_to_job answer_decision run_job_anyway cancel_job merge_job revert_job
    restore_job_file restore_artifact preview_job send_pull_request_feedback"""


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_tools_say_what_they_do(site, api, mode):
    with open_chat(site.url, BearerAuth(api.token), mode=mode) as chat:
        tools = chat.run(chat.client.list_tools).tools
        assert "A good brief" in chat.client.instructions
        assert chat("get_status") == {"hold": None, "running": 0, "queued": 0, "plan_usage": []}
    hints = {
        tool.name: (tool.annotations.read_only_hint, tool.annotations.destructive_hint) for tool in tools
    }
    assert hints == {
        **dict.fromkeys(READING.split(), (True, False)),
        **dict.fromkeys(ADDING.split(), (False, False)),
        **dict.fromkeys(DESTRUCTIVE.split(), (False, True)),
    }
    said = {tool.name: tool.description for tool in tools}
    assert all(0 < len(description) < 250 for description in said.values())
    # claude.ai drops the server's instructions.
    assert "only when the owner has told you" in said["merge_job"]
    assert "Relay each decision to the owner" in said["answer_decision"]
    assert "$ref" not in json.dumps([tool.input_schema for tool in tools])


def test_a_chat_reads_a_repo_and_merges_a_job(chat, repo, finished):
    assert chat("list_repos")["items"][0]["mode"] == "worktree"
    assert chat("list_terminal_sessions", repo="app")["count"] == 0
    assert chat("read_repo_file", repo="app")["items"] == [".gitignore", "README.md", "docs/"]
    assert chat("read_repo_file", name="app", path="docs/計画.md")["text"] == "計画\n"
    assert [job["id"] for job in chat("list_jobs", status="done", q=None)["items"]] == [finished.pk]
    job = chat("get_job", job_id=str(finished.pk), wait=40)
    assert (job["report"], job["merge_blockers"], "more" in job) == ("Added the song.", [], False)
    assert "+la la" in chat("get_job_diff", job_id=finished.pk)["items"][0]["patch"]
    assert chat("close_job", job_id=finished.pk)["status"] == "done"
    assert chat("merge_job", job_id=finished.pk, expect_head=job["head"])["status"] == "merged"
    assert chat("revert_job", job_id=finished.pk)["status"] == "cancelled"


def test_a_refusal_reaches_the_chat_as_its_sentence(chat, api, finished):
    write(finished.workspace().path, {"draft.txt": "x"})
    sentence = api.post(f"/jobs/{finished.pk}/merge").json()["detail"]
    assert chat.refusal("merge_job", job_id=finished.pk) == f"{sentence}\ncode: uncommitted_changes"
    assert "draft.txt" in sentence
    assert "choose one of: app" in chat.refusal("submit_job", repo="a\0pp", brief="Go")
    assert "`brief` is missing" in chat.refusal("submit_job", repo="app")
    assert "no field `id`" in chat.refusal("get_job", id=1)
    assert "`job_id` is not valid" in chat.refusal("get_job", job_id=10**30)
    assert "1 MB" in chat.refusal("submit_job", repo="app", brief="あ" * 400_000)
    assert "no tool" in chat.refusal("delete_everything")


def test_a_long_job_reads_in_under_8000_characters_and_nothing_is_out_of_reach(chat, repo, finished):
    report = 'A "long" 報告\n' * 5000
    finished.runs.update(report=report)
    Job.objects.update(brief="b" * 100_000, last_seq=400, result={f"key{n}": "v" * 99 for n in range(999)})
    Event.objects.bulk_create(
        Event(job=finished, seq=n + 1, kind="tool_call", text="x" * 5000) for n in range(400)
    )
    Denial.objects.bulk_create(
        Denial(job=finished, command=f"curl {n}", reason="No. " * 50) for n in range(200)
    )
    write(finished.workspace().path, {f"left/{n}.txt": "x" for n in range(200)})
    for status in ["answered"] * 30 + ["open"]:
        finished.decisions.create(
            repo=repo, kind="question", title="Which?", options=["A", "B"], status=status
        )

    text = chat.text("get_job", job_id=finished.pk)
    job = json.loads(text)
    assert len(text) < 8000
    assert (job["decisions"][0]["status"], job["decisions"][0]["options"]) == ("open", ["A", "B"])
    assert (job["more"]["report"], job["more"]["denials"]) == (f"{len(report)} characters", "200 items")
    assert (
        "".join(page["text"] for page in chat.pages("get_job", job_id=finished.pk, part="report")) == report
    )
    denials = [
        item for page in chat.pages("get_job", job_id=finished.pk, part="denials") for item in page["items"]
    ]
    assert [each["command"] for each in denials] == [f"curl {n}" for n in range(200)]

    assert len(chat.text("get_job_events", job_id=finished.pk)) < 8000
    pages = chat.pages("get_job_events", "after", job_id=finished.pk)
    assert [event["seq"] for page in pages for event in page["items"]] == list(range(1, 401))
    assert chat("get_job_events", job_id=finished.pk, tail=100)["items"][-1]["seq"] == 400
    assert chat("get_job_events", job_id=finished.pk, seq=7)["text"] == "x" * 5000


def test_long_files_and_patches_are_paged(chat, api, repo, finished):
    lyrics = "".join(f"{n} 行目\n" for n in range(6000))
    commit(repo.path, {"lyrics.txt": lyrics, "cover.bin": b"\0\1"})
    assert (
        "".join(page["text"] for page in chat.pages("read_repo_file", repo="app", path="lyrics.txt"))
        == lyrics
    )
    assert chat("read_repo_file", repo="app", path="cover.bin")["binary"]

    commit(finished.workspace().path, {"long.txt": lyrics})
    assert len(chat.text("get_job_diff", job_id=finished.pk)) < 8000
    patch, offset = "", 0
    while offset is not None:
        [item] = chat("get_job_diff", job_id=finished.pk, path="long.txt", patch_offset=offset)["items"]
        patch, offset = patch + item["patch"], item.get("next_patch_offset")
    assert patch == api.get(f"/jobs/{finished.pk}/diff?path=long.txt").json()["items"][0]["patch"]


def test_an_artifact_is_text_an_image_or_a_link(chat, site, finished):
    def png(width):
        noise = Image.frombytes("RGB", (width, width), random.Random(0).randbytes(3 * width * width))
        noise.save(file := io.BytesIO(), "PNG")
        return file.getvalue()

    files = {
        "a.md": "歌詞" * 9000,
        "s.png": png(8),
        "l.png": png(1000),
        "x.png": png(99)[:500],
        "m.wav": b"RIFF",
    }
    write(finished.workspace().path, files)
    text, small, large, damaged, audio, missing = (a.pk for a in report_files(finished, *files, "gone.txt"))

    assert "".join(page["text"] for page in chat.pages("get_artifact", artifact_id=text)) == files["a.md"]
    image = chat.raw("get_artifact", artifact_id=small).content[1]
    assert (image.mime_type, base64.b64decode(image.data)) == ("image/png", files["s.png"])
    image = chat.raw("get_artifact", artifact_id=large).content[1]
    assert len(image.data) < 150_000 and Image.open(io.BytesIO(base64.b64decode(image.data))).format == "JPEG"
    for artifact_id in (damaged, audio):
        [link] = chat.raw("get_artifact", artifact_id=artifact_id).content
        assert json.loads(link.text)["url"] == f"{site.url}/admin/artifacts/artifact/{artifact_id}/change/"
    assert "not_served" in chat.refusal("get_artifact", artifact_id=missing)


def test_an_identical_submit_or_note_acts_once_for_two_minutes(chat, repo):
    def submit_and_note(**extra):
        job = chat("submit_job", repo="app", brief="Mix it", **extra)
        chat("save_note", repo="app", title="Plan", text="Take 3", **extra)
        return job["id"], int(git(repo.path, "rev-list", "--count", "main"))

    first, commits = submit_and_note()
    assert submit_and_note() == (first, commits) == (first, 2)
    chat("cancel_job", job_id=first)
    repeat = chat("submit_job", repo="app", brief="Mix it")
    assert repeat["status"] == "cancelled" and "request_id" in repeat["note"]
    assert (
        submit_and_note(request_id="on purpose") == submit_and_note(request_id="on purpose") == (first + 1, 3)
    )
    Receipt.objects.update(created_at=F("created_at") - timedelta(seconds=121))
    assert submit_and_note() == (first + 2, 4)


def test_an_identical_reply_acts_once_until_a_run_ends(chat, finished):
    def messages_after(text):
        chat("reply_to_job", job_id=finished.pk, text=text)
        return finished.messages.count()

    assert messages_after("Go on") == 1
    run = finished.runs.create(number=2)
    assert (messages_after("Go on"), messages_after("Louder")) == (1, 2)
    run.status = "done"
    run.save()
    assert (messages_after("Go on"), messages_after("Go on")) == (3, 3)


def test_a_poll_leaves_out_the_earlier_report(chat, finished):
    lifecycle.move(finished.pk, leaving=["done"], to=Status.QUEUED)
    job = chat("get_job", job_id=finished.pk, wait=0.1)
    assert job["status"] == "queued" and "report" not in job


def test_a_slow_tool_is_answered_at_the_deadline(chat, monkeypatch):
    release = threading.Event()
    status = reading.QueueStatus(None, 0, 0)
    monkeypatch.setattr(server, "DEADLINE_SECONDS", 0.05)
    monkeypatch.setattr(reading, "queue_status", lambda: release.wait(60) and status)
    assert "still_working" in chat.refusal("get_status")
    release.set()


def test_a_file_served_in_place_is_marked_once_it_changes(chat, api, finished, monkeypatch):
    monkeypatch.setattr(store, "MAX_COPY_BYTES", 1)
    monkeypatch.setattr("ccbridge.core.copying._clone", lambda *_: False)
    [song] = report_files(finished, "song.txt")
    assert not api.get(f"/jobs/{finished.pk}").json()["artifacts"][0]["changed"]
    write(finished.workspace().path, {"song.txt": "another song"})
    assert api.get(f"/jobs/{finished.pk}").json()["artifacts"][0]["changed"]
    assert chat("get_job", job_id=finished.pk)["artifacts"][0]["changed"]
    assert chat("get_artifact", artifact_id=song.pk)["changed"]
