"""The same promises through a real `serve`, with the real Claude Code."""

from pathlib import Path

from ccbridge.demo.model import say
from tests.support.helpers import eventually, git, write
from tests.support.steps import bash, commit_file


def test_merge_push_dependents_note_and_cleanup(shared_bridge, tmp_path):
    bridge = shared_bridge
    checkout = bridge.add_repo("pushed", auto_push=True)
    git(tmp_path, "init", "-q", "--bare")
    git(checkout, "remote", "add", "origin", tmp_path)
    first = bridge.submit("pushed", bridge.script(commit_file("a.txt", "first"), say("Done.")))
    reading = bridge.script(bash("cat a.txt"), say("Read."))
    second = bridge.submit("pushed", reading, depends_on=[first["id"]])
    first = bridge.wait(first, "done")
    assert bridge.job(second)["status"] == "queued"

    assert bridge.act(first, "merge", expect_head=first["head"])["status"] == "merged"
    second = bridge.wait(second, "done")
    assert "first" in bridge.events(second, "tool_result")[0]["text"]
    eventually(lambda: not bridge.runner_of(first))
    saved = bridge.post("/repos/pushed/notes", title="Plan", text="Text")
    eventually(lambda: saved["commit"] in git(tmp_path, "for-each-ref"), what=bridge.logs)

    assert bridge.runner_of(second)
    bridge.command("cleanup", "--days=0")
    assert [Path(job["workspace"]).exists() for job in (first, second)] == [False, False]
    bridge.reply(first, bridge.script(bash("git merge main"), say("Up to date.")))
    assert Path(bridge.wait(first, "merged")["workspace"], saved["path"]).exists()


def test_d5_a_direct_job_is_refused_the_owners_edit_and_can_be_reverted(shared_bridge):
    bridge = shared_bridge
    checkout = bridge.add_repo("unfinished", {"lyrics.txt": "one\n"}, mode="direct")
    write(checkout, {"lyrics.txt": "unfinished\n"})
    brief = bridge.script(bash("git add -A"), commit_file("mine.txt"), say("Done."))
    job = bridge.wait(bridge.submit("unfinished", brief), "done")
    assert "lyrics.txt" in job["denials"][0]["reason"]
    assert git(checkout, "show", "--name-only", "--format=", job["commits"][0]["sha"]) == "mine.txt"
    assert f"refs/cc-bridge/{job['id']}/before" in bridge.events(job, "notice")[0]["text"]
    assert bridge.act(job, "revert")["status"] == "cancelled"
    assert (git(checkout, "status", "--porcelain"), git(checkout, "ls-files")) == (
        " M lyrics.txt",
        "lyrics.txt",
    )
