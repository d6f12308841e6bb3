from pathlib import Path

from ccbridge.demo.model import call, say
from tests.support.bridge import PROJECT
from tests.support.helpers import git
from tests.support.steps import bash, commit_file

QUESTION = "Added a greeting.\n\n## Decisions needed\n1. Which tone?\n   - A. Warm (recommended)\n   - B. Dry"


def test_brief_decision_reply_and_merge_on_a_clone_of_this_project(bridge):
    checkout = bridge.root / "clone"
    git(bridge.root, "clone", "-q", PROJECT, checkout)
    git(checkout, "switch", "-q", "-C", "main")
    bridge.command("add_repo", checkout)
    first = bridge.script(commit_file("greeting.txt", "hello"), bash("git push"), say(QUESTION))

    job = bridge.wait(bridge.submit("clone", f"Add a greeting. {first}"), "waiting_decision")

    [decision] = job["decisions"]
    assert (decision["title"], decision["options"][1]) == ("Which tone?", "B. Dry")
    assert [commit["subject"] for commit in job["commits"]] == ["Add greeting.txt"]
    assert [denial["command"] for denial in job["denials"]] == ["git push"]
    kinds = [event["kind"] for event in bridge.events(job) if event["kind"] != "status"]
    assert kinds == ["owner", "tool_call", "tool_result", "tool_call", "denial", "agent"]
    assert not (checkout / "greeting.txt").exists()

    notes = str(Path(job["workspace"], "notes.txt"))
    second = bridge.script(call("Write", file_path=notes, content="warm\n"), *[say("I'll commit later.")] * 3)
    resumed = bridge.wait(bridge.reply(job, f"Warm. {second}"), "done")

    assert resumed["session_id"] == job["session_id"]
    assert bridge.requests_of(second)[0].mentions("Added a greeting.")
    assert [request.step for request in bridge.requests_of(second)] == [0, 1, 2, 3]
    refusal = bridge.act(job, "merge", expect=409)
    assert (refusal["code"], refusal["files"]) == ("uncommitted_changes", ["notes.txt"])

    bridge.wait(bridge.reply(job, bridge.script(commit_file("notes.txt", "done"), say("Committed."))), "done")
    merged = bridge.act(job, "merge")

    assert merged["status"] == "merged"
    assert merged["cost_usd"] > 0
    assert (checkout / "greeting.txt").read_text() == "hello\n"
    assert (checkout / "notes.txt").read_text() == "warm\ndone\n"
    assert git(checkout, "status", "--porcelain") == ""
    assert "Traceback" not in bridge.logs()
