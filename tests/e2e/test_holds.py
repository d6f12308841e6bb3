"""What stops every job: the login, the usage limit, the budget and a pause. And errors that pass."""

import json
import time

from ccbridge.demo.model import fail, say
from tests.support.helpers import eventually
from tests.support.steps import bash

EXPIRED = fail(401, "authentication_error", "OAuth token has expired")
SUBSCRIPTION = {"ANTHROPIC_API_KEY": None, "CLAUDE_CODE_OAUTH_TOKEN": "dummy-token-for-the-mock"}


def alerts(bridge):
    return bridge.sql("select title, body from core_notification where key like 'hold-%'")


def test_an_expired_login_holds_the_queue_and_loses_no_job(bridge):
    bridge.add_repo("app")
    bridge.write_claude_env(**SUBSCRIPTION)
    mended = []
    script = bridge.script(lambda request: say("Worked.") if mended else EXPIRED)
    jobs = [bridge.submit("app", f"Brief {number}. {script}") for number in range(5)]

    def all_held():
        return {(job["status"], job["waiting_on"]) for job in bridge.get("/jobs")["items"]} == {
            ("queued", "login")
        }

    eventually(all_held, 150, lambda: bridge.story(jobs[0]))
    assert bridge.get("/status")["hold"]["reason"] == "login"
    mended.append(True)
    bridge.post("/queue/resume")

    assert [bridge.wait(job, "done")["report"] for job in jobs] == ["Worked."] * 5
    [(_, advice)] = alerts(bridge)
    assert "setup-token" in advice
    assert bridge.get("/status")["hold"] is None


def test_a_refused_key_and_low_credit_are_holds_that_never_lift_a_pause(bridge):
    bridge.add_repo("app")
    answers = [EXPIRED]
    script = bridge.script(lambda request: answers[-1])
    job = bridge.wait_until(bridge.submit("app", f"Once only. {script}"), waiting_on="login")

    answers.append(
        fail(400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API.")
    )
    bridge.post("/queue/resume")
    eventually(
        lambda: any("credit" in event["text"] for event in bridge.events(job, "error")),
        150,
        lambda: bridge.story(job),
    )
    bridge.post("/queue/pause")
    answers.append(say("Paid."))
    bridge.write_claude_env()
    bridge.wait_until(job, waiting_on="paused")
    assert bridge.get("/status")["hold"]["reason"] == "paused"

    bridge.post("/queue/resume")
    assert bridge.wait(job, "done")["report"] == "Paid."
    assert json.dumps(bridge.requests_of(script)[-1].messages).count("Once only.") == 1

    answers.append(EXPIRED)
    later = bridge.script(*[lambda request: answers[-1]] * 3)
    bridge.wait_until(bridge.reply(job, f"Also once. {later}"), waiting_on="login")
    answers.append(say("Again."))
    bridge.post("/queue/resume")
    assert bridge.wait(job, "done")["report"] == "Again."
    assert json.dumps(bridge.requests_of(later)[-1].messages).count("Also once.") == 1


def test_the_usage_limit_is_waited_out_and_the_budget_holds_the_next_job(bridge):
    bridge.add_repo("app", daily_budget_usd=5)
    bridge.write_claude_env(**SUBSCRIPTION)
    resets = []

    def limited_once(request):
        if resets:
            return say("Went on.", usage={"input_tokens": 10_000_000})
        resets.append(int(time.time()) + 12)
        facts = {"status": "rejected", "reset": resets[0], "representative-claim": "five_hour"}
        headers = {f"anthropic-ratelimit-unified-{key}": value for key, value in facts.items()}
        return fail(429, "rate_limit_error", "Limit reached", headers=headers)

    # Claude Code puts a turn of its own into a resumed session, which moves the script on by one.
    job = bridge.submit("app", bridge.script(bash("ls"), limited_once, limited_once))
    bridge.wait_until(job, status="queued", waiting_on="usage_limit")
    until = bridge.get("/status")["hold"]["until"]
    assert until.startswith(time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(resets[0])))
    assert bridge.act(bridge.submit("app", "Not wanted."), "cancel")["status"] == "cancelled"

    assert bridge.wait(job, "done")["report"] == "Went on."
    assert len(alerts(bridge)) == 1

    later = bridge.wait_until(bridge.submit("app", "Over budget."), waiting_on="budget")
    bridge.configure("app", daily_budget_usd=10_000)
    bridge.wait(later, "done")


def test_overload_is_retried_a_bounded_number_of_times(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name)
    overloaded = fail(529, "overloaded_error", "Overloaded", headers={"x-should-retry": "false"})
    passing = bridge.submit(name, bridge.script({**overloaded, "times": 2, "text": "Got through."}))
    lasting = bridge.submit(name, bridge.script(*[overloaded] * 5))

    assert bridge.wait(passing, "done")["report"] == "Got through."
    lasting = bridge.wait(lasting, "failed")
    assert lasting["fail_type"] == "agent_error"
    assert "failed 3 times" in lasting["error"]
