"""Work in the owner's checkout."""

import shutil
import subprocess
from pathlib import Path

from ccbridge.demo.model import call, say
from tests.support.helpers import eventually, git, write
from tests.support.steps import WAITING, bash, commit_file, wait_for_file


def test_originals_and_the_owners_edits_are_safe_from_a_direct_job(shared_bridge, name, tmp_path):
    bridge, audio = shared_bridge, tmp_path / "audio-work"
    write(audio, {"original.wav": "original", "out/.keep": ""})
    paths = {"read_only_paths": [str(audio)], "extra_paths": [str(audio / "out")]}
    checkout = bridge.add_repo(name, mode="direct", **paths)
    start = git(checkout, "rev-parse", "HEAD")
    write(checkout, {"README.md": "Unfinished\n"})
    script = bridge.script(
        bash(f"cp {audio}/original.wav {audio}/out/mix.wav"),
        call("Write", file_path=f"{audio}/out/notes.txt", content="notes"),
        bash(f"echo lost > {audio}/original.wav"),
        call("Write", file_path=f"{audio}/new.txt", content="new"),
        bash("git add -A"),
        bash("git reset --hard"),
        commit_file("mix.txt"),
        say(f"## Artifacts to review\n- {audio}/out/mix.wav"),
    )

    job = bridge.wait(bridge.submit(name, script), "done")

    assert [result.is_error for result in bridge.results_of(script)] == [False] * 2 + [True] * 4 + [False]
    assert "README.md" in job["denials"][2]["reason"]
    assert bridge.requests_of(script)[0].mentions("'README.md'")
    assert sorted(each.name for each in audio.rglob("*.*")) == [
        ".keep",
        "mix.wav",
        "notes.txt",
        "original.wav",
    ]
    assert (audio / "original.wav").read_text() == "original"
    assert git(checkout, "status", "--porcelain") == " M README.md"
    assert git(checkout, "rev-parse", f"refs/cc-bridge/{job['id']}/before") == start
    assert bridge.request("GET", f"/api/v1/artifacts/{job['artifacts'][0]['id']}/content").text == "original"

    assert bridge.act(job, "revert")["status"] == "cancelled"
    assert not (checkout / "mix.txt").exists()
    assert (checkout / "README.md").read_text() == "Unfinished\n"


def test_one_job_at_a_time_has_the_checkout(shared_bridge, name, tmp_path):
    bridge, go = shared_bridge, tmp_path / "go"
    bridge.add_repo(name, mode="direct", **WAITING)
    asking = bridge.script(commit_file("one.txt"), say("## Decisions needed\n1. Louder?"))
    first = bridge.wait(bridge.submit(name, asking), "waiting_decision")
    second = bridge.submit(name, bridge.script(wait_for_file(go), commit_file("two.txt"), say("Two.")))
    eventually(Path(f"{go}.log").exists, 150)

    bridge.reply(first, bridge.script(commit_file("three.txt"), say("Three.")))
    bridge.wait_until(first, status="queued", waiting_on="repo_lock")
    go.touch()

    subjects = [
        [commit["subject"] for commit in bridge.wait(job, "done")["commits"]] for job in (first, second)
    ]
    assert subjects == [["Add one.txt", "Add three.txt"], ["Add two.txt"]]


def test_a_job_waits_for_a_claude_code_that_the_owner_has_open(shared_bridge, name, tmp_path):
    bridge = shared_bridge
    checkout = bridge.add_repo(name, mode="direct")
    with subprocess.Popen(
        ["claude"], executable=shutil.which("cat"), cwd=checkout, stdin=subprocess.PIPE
    ) as owners:
        job = bridge.wait_until(bridge.submit(name, "Mix."), waiting_on="terminal")
        assert f"pid {owners.pid}" in bridge.events(job, "notice")[0]["text"]

        bridge.wait(bridge.act(job, "run-anyway"), "done")

        bridge.wait_until(bridge.reply(job, "Again."), waiting_on="terminal")
    bridge.wait(job, "done")
