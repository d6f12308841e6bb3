"""A session whose history the API rejects gives way to a fresh one."""

import pytest

from ccbridge.demo.model import fail, say
from tests.support.steps import bash

REJECTIONS = {
    "ids": (
        400,
        "messages.3: `tool_use` ids were found without `tool_result` blocks immediately after: toolu_1",
    ),
    "thinking": (400, "messages.1.content.0: Invalid `signature` in `thinking` block"),
    "image": (400, "messages.2.content.0.image.source.base64: image exceeds 5 MB maximum"),
    "long": (400, "prompt is too long: 1200000 tokens > 1000000 maximum"),
    "large": (413, "Request exceeds the maximum allowed number of bytes."),
}


def reject(bridge, monkeypatch, is_rejected, status, message):
    """Rejects requests whatever their script, a request for a summary included."""
    choose, rejection = bridge.model._choose, fail(status, "invalid_request_error", message)
    monkeypatch.setattr(
        bridge.model, "_choose", lambda each: rejection if is_rejected(each) else choose(each)
    )


def fresh_starts(bridge, job):
    return sum("cannot go on" in event["text"] for event in bridge.events(job))


@pytest.mark.parametrize("kind", [*REJECTIONS, "unknown"])
def test_a_fresh_session_gets_the_conversation(shared_bridge, name, monkeypatch, kind):
    bridge = shared_bridge
    bridge.add_repo(name)
    asking = bridge.script(say("Drafted.\n\n## Decisions needed\n1. Which key?"))
    job = bridge.wait(bridge.submit(name, f"Write a song. {asking}"), "waiting_decision")
    rejection = REJECTIONS.get(kind, (400, "Something new"))
    reject(bridge, monkeypatch, lambda request: request.session_id == job["session_id"], *rejection)
    script = bridge.script(say("Finished."))

    bridge.post(f"/decisions/{job['decisions'][0]['id']}/answer", text=f"D minor {script}")

    after = bridge.wait(job, "done")
    assert (after["report"], fresh_starts(bridge, job)) == ("Finished.", 1)
    last = bridge.requests_of(script)[-1]
    assert last.session_id == after["session_id"] != job["session_id"]
    assert all(last.mentions(text) for text in ("Write a song.", "Drafted.", "Q: Which key?\nA: D minor"))


@pytest.mark.parametrize("kind", REJECTIONS)
def test_a_fault_that_comes_back_gets_one_fresh_session(shared_bridge, name, monkeypatch, kind):
    bridge = shared_bridge
    bridge.add_repo(name)
    script, broken = bridge.script(bash("ls"), say("Never.")), set()

    def is_rejected(request):
        if request.mentions(script) and request.step:
            broken.add(request.session_id)
        return request.session_id in broken

    reject(bridge, monkeypatch, is_rejected, *REJECTIONS[kind])

    job = bridge.wait(bridge.submit(name, script), "failed")

    assert (job["fail_type"], fresh_starts(bridge, job), len(broken)) == ("agent_error", 1, 2)


def test_a_request_that_is_bad_in_any_session_fails_and_keeps_the_history(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name)
    bad = fail(400, "invalid_request_error", "No such thing")
    at_once = bridge.wait(bridge.submit(name, bridge.script(bad)), "failed")
    assert fresh_starts(bridge, at_once) == 0
    job = bridge.wait(bridge.submit(name, bridge.script(bash("echo earlier-output"), say("Done."))), "done")

    assert "No such thing" in bridge.wait(bridge.reply(job, bridge.script(bad)), "failed")["error"]

    script = bridge.script(say("Again."))
    assert bridge.wait(bridge.reply(job, script), "done")["session_id"] == job["session_id"]
    assert bridge.requests_of(script)[0].mentions("earlier-output")
