"""Jobs outlive a rewritten base, a restored backup and a move, through a real `serve`."""

import shutil
from pathlib import Path

import pytest

from ccbridge.demo.model import say
from tests.support.helpers import commit, eventually, git, write
from tests.support.steps import commit_file

pytestmark = pytest.mark.long


def stop(bridge):
    bridge.stop()
    eventually(lambda: not bridge.processes("-m ccbridge"))


def test_a_reply_moves_a_job_onto_a_rewritten_base(shared_bridge):
    bridge = shared_bridge
    checkout = bridge.add_repo("rewritten")
    commit(checkout, {"secret.txt": "password"})
    job = bridge.wait(bridge.submit("rewritten", bridge.script(commit_file("a.txt"), say("Done."))), "done")
    git(checkout, "reset", "-q", "--hard", "HEAD~")
    assert bridge.job(job)["merge_blockers"] == ["base_rewritten"]
    for page, words in {"": "was rewritten", f"jobs/job/{job['id']}/change/": "onto the new base"}.items():
        assert words in bridge.request("GET", f"/admin/{page}", cookies={"sessionid": bridge.log_in()}).text
    bridge.reply(job, bridge.script(say("Checked.")))
    assert bridge.wait(job, "done")["merge_blockers"] == []
    bridge.act(job, "merge")
    assert git(checkout, "ls-files").split() == ["README.md", "a.txt"]


def test_a_job_that_ran_after_the_backup_keeps_everything_and_survives_a_move(bridge):
    checkout = bridge.add_repo("app")
    first = bridge.wait(bridge.submit("app", bridge.script(commit_file("a.txt"), say("Done."))), "done")
    job = bridge.submit("app", bridge.script(commit_file("b.txt"), say("Done.")), depends_on=[first["id"]])
    bridge.command("backup", file := bridge.root / "backup.tar.gz")
    bridge.act(first, "merge")
    job = bridge.wait(job, "done")
    write(job["workspace"], {"mine.txt": "only copy"})
    stop(bridge)
    transcripts = {each: each.read_bytes() for each in bridge.home.glob(".claude/projects/*/*.jsonl")}
    bridge.command("restore", file)
    bridge.start()
    again = bridge.wait(job, "done")
    assert Path(again["workspace"], "mine.txt").read_text() == "only copy"
    assert job["head"] in git(checkout, "rev-list", job["branch"])
    assert [each.read_bytes().startswith(old) for each, old in transcripts.items()] == [True, True]

    stop(bridge)
    bridge.command("backup", file)
    bridge.data = Path(shutil.move(bridge.data, bridge.root / "elsewhere"))
    bridge.env["CCBRIDGE_HOME"] = str(bridge.data)
    bridge.command("restore", file)
    bridge.start()
    Path(bridge.job(job)["workspace"], "mine.txt").unlink()
    bridge.reply(job, more := bridge.script(commit_file("c.txt"), say("Done.")))
    bridge.wait(job, "done")
    assert len(bridge.requests_of(more)[0].tool_results()) > 0
    bridge.act(job, "merge")
    assert Path(checkout, "c.txt").exists()
