"""A subscription, as the real Claude Code reports it: its default model, its windows and its refusals."""

import time

from ccbridge.demo.model import fail, say

TOKEN = {"ANTHROPIC_API_KEY": None, "CLAUDE_CODE_OAUTH_TOKEN": "dummy-token-for-the-mock"}


def limit_headers(facts):
    return {f"anthropic-ratelimit-unified-{key}": value for key, value in facts.items()}


def test_a_plan_gives_its_model_its_usage_and_its_holds(bridge):
    bridge.add_repo("app")
    bridge.write_claude_env(**TOKEN)
    reset = int(time.time()) + 3600
    used = limit_headers({"status": "allowed", "5h-utilization": 0.62, "5h-reset": reset})
    opus_limit = limit_headers(
        {"status": "rejected", "reset": reset, "representative-claim": "seven_day_opus"}
    )
    refusals = []

    def answer(request):
        if refusals:
            return refusals[-1]
        if "opus" in request.body["model"]:
            return fail(429, "rate_limit_error", "Limit reached", headers=opus_limit)
        return say("Worked.", headers=used)

    script = bridge.script(*[answer] * 8)
    job = bridge.wait(bridge.submit("app", script), "done")
    assert "sonnet" in job["model_used"]
    [window] = bridge.get("/status")["plan_usage"]
    assert (window["window"], window["utilization"]) == ("five_hour", 0.62)
    assert window["resets_at"].startswith(time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(reset)))

    bridge.write_claude_env(**TOKEN, CLAUDE_CODE_SUBSCRIPTION_TYPE="max")
    on_opus = bridge.wait_until(bridge.submit("app", script), waiting_on="usage_limit")
    assert bridge.get("/status")["hold"]["model_family"] == "opus"

    lapsed = "OAuth authentication is currently not allowed for this organization."
    terms = "We've updated our Consumer Terms and Privacy Policy. You'll need to accept them in claude.ai."
    for refusal, words in (
        (fail(403, "permission_error", lapsed), "plan has ended"),
        (fail(400, "invalid_request_error", terms), "Consumer Terms"),
    ):
        refusals.append(refusal)
        held = bridge.wait_until(bridge.reply(job, script, model="sonnet"), waiting_on="login")
        assert words in held["waiting_detail"]
        refusals.clear()
        bridge.write_claude_env(
            **TOKEN, CLAUDE_CODE_SUBSCRIPTION_TYPE="max"
        )  # An edit has a job try at once.
        assert bridge.wait(job, "done")["session_id"] == job["session_id"]
        assert bridge.job(on_opus)["status"] == "queued"
        assert bridge.get("/status")["hold"]["model_family"] == "opus"
