"""`unlisted = "ask"`."""

from pathlib import Path

from ccbridge.demo.model import call, say
from tests.support.steps import bash

FILES = {"count.sh": "echo ran >> ran.log", ".gitignore": "ran.log"}


def open_permission(bridge, job):
    job = bridge.wait(job, "waiting_decision")
    [decision] = [each for each in job["decisions"] if each["status"] == "open"]
    assert decision["kind"] == "permission"
    return decision


def test_a_permission_survives_a_restart_and_runs_exactly_that_call_once(bridge):
    bridge.add_repo("app", FILES, unlisted="ask")
    script = bridge.script(bash("sh count.sh"), bash("sh count.sh"), bash("git reset --hard"), say("Done."))
    job = bridge.submit("app", script)
    first = open_permission(bridge, job)
    ran = Path(bridge.job(job)["workspace"], "ran.log")
    assert (first["title"], ran.exists()) == ("sh count.sh", False)

    bridge.stop()
    bridge.start()
    bridge.post(f"/decisions/{first['id']}/answer")
    second = open_permission(bridge, job)
    assert ran.read_text() == "ran\n"

    bridge.post(f"/decisions/{second['id']}/answer", decline=True, text="Once is enough.")
    job = bridge.wait(job, "done")
    assert ran.read_text() == "ran\n"
    assert "Once is enough." in bridge.results_of(script)[1].text
    assert [denial["command"] for denial in job["denials"]] == ["sh count.sh", "git reset --hard"]


def test_a_reply_declines_a_permission_and_a_subagent_cannot_ask(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name, FILES, unlisted="ask")
    inner = bridge.script(bash("sh count.sh"), say("It was refused."))
    delegate = call("Agent", description="Count", prompt=inner, subagent_type="general-purpose")
    script = bridge.script(delegate, bash("sh count.sh"), say("Left it."))
    job = bridge.submit(name, script)
    open_permission(bridge, job)
    assert "subagent" in bridge.results_of(inner)[0].text

    job = bridge.wait(bridge.reply(job, "Yes, go ahead."), "done")

    assert [decision["status"] for decision in job["decisions"]] == ["declined"]
    assert not Path(job["workspace"], "ran.log").exists()
    assert "message from them comes next" in bridge.results_of(script)[-1].text
    assert any(each.mentions("Yes, go ahead.") for each in bridge.model.requests)


def test_a_permitted_command_runs_in_the_folder_where_it_was_asked(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name, {**FILES, "side a/keep.txt": ""}, unlisted="ask")
    job = bridge.submit(name, bridge.script(bash("cd 'side a'"), bash("sh ../count.sh"), say("Done.")))
    decision = open_permission(bridge, job)
    assert (decision["title"], "side a" in decision["body"]) == ("sh ../count.sh", True)

    bridge.post(f"/decisions/{decision['id']}/answer")

    assert Path(bridge.wait(job, "done")["workspace"], "side a/ran.log").read_text() == "ran\n"


def in_one_message(*steps):
    return {"tools": [tool for step in steps for tool in step["tools"]]}


def test_a_call_after_one_that_asks_waits_and_one_before_it_is_named(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name, {**FILES, ".gitignore": "*.log"}, unlisted="ask")
    before, after = bash("touch before.log"), call("Write", file_path="after.log", content="x")
    calls = in_one_message(before, bash("sh count.sh"), after, bash("touch last.log"))
    script = bridge.script(bash("ls"), calls, after, say("Done."))
    job = bridge.submit(name, script)

    decision = open_permission(bridge, job)
    workspace = Path(bridge.job(job)["workspace"])
    assert [file.name for file in workspace.glob("*.log")] == ["before.log"]
    assert decision["title"] == "sh count.sh"
    assert decision["body"].endswith(
        "Already ran, as an allowed part of the same step:\n\n    touch before.log"
    )

    bridge.post(f"/decisions/{decision['id']}/answer", text="はい")
    assert bridge.wait(job, "done")["denials"] == []
    assert sorted(file.name for file in workspace.glob("*.log")) == ["after.log", "before.log", "ran.log"]
    assert sum("Make it again" in result.text for result in bridge.results_of(script)) == 2
