"""`unlisted = "auto"`."""

from pathlib import Path

import pytest

from ccbridge.demo.model import call, say
from tests.e2e.test_permissions import FILES, open_permission
from tests.support.helpers import eventually
from tests.support.steps import WAITING, bash, wait_for_file

COUNT = bash("sh count.sh")
HAND_BACK = call("SubagentHandback", message="My report.")


def runs(bridge, job):
    log = Path(bridge.job(job)["workspace"], "ran.log")
    return len(log.read_text().split()) if log.exists() else 0


def blocked(step):
    return {**step, "flagged": "It looks risky."}


def delegate(script):
    return call("Agent", description="Count", prompt=script, subagent_type="general-purpose")


def test_auto_mode_passes_or_blocks_and_our_own_rules_come_first(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name, FILES, unlisted="auto")
    inner = bridge.script(COUNT, blocked(bash("sh count.sh inner")), HAND_BACK)
    ours = ["sh count.sh; git reset --hard", "sh count.sh; $(cat verb) push", "cat count.sh | sh"]
    script = bridge.script(COUNT, blocked(COUNT), delegate(inner), *map(bash, ours), say("Done."))

    job = bridge.wait(bridge.submit(name, script), "done")

    assert runs(bridge, job) == 2
    assert [each["command"] for each in job["denials"]] == ["sh count.sh", "sh count.sh inner", *ours]
    assert "It looks risky." in job["denials"][0]["reason"]
    assert "It looks risky." in bridge.events(job, "denial")[0]["text"]
    assert bridge.sql(f"select shape from jobs_denial where job_id = {job['id']}")[0] == ("sh count.sh",)
    assert bridge.requests_of(script)[0].mentions("judged by Claude Code's auto mode")


def test_a_command_that_auto_mode_passes_shows_while_it_runs(shared_bridge, name, tmp_path):
    bridge, flag = shared_bridge, tmp_path / "flag"
    bridge.add_repo(name, WAITING["files"], unlisted="auto", extra_paths=[str(tmp_path)])
    job = bridge.submit(name, bridge.script(wait_for_file(flag), say("Done.")))
    assert eventually(lambda: bridge.job(job)["activity"], 150)["text"] == f"sh wait.sh {flag}"
    flag.touch()
    assert bridge.wait(job, "done")["denials"] == []


def test_the_third_block_in_a_row_goes_to_the_owner(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name, FILES, unlisted="auto")
    job = bridge.submit(name, bridge.script(*[blocked(COUNT)] * 3, say("Left it.")))
    permission = open_permission(bridge, job)
    assert "consecutive" in permission["body"]

    bridge.post(f"/decisions/{permission['id']}/answer", decline=True)

    assert runs(bridge, bridge.wait(job, "done")) == 0
    assert any(each.mentions("I have declined this.") for each in bridge.model.requests)


@pytest.mark.parametrize("verdicts", ["none", "unavailable"])
def test_without_a_verdict_the_owner_is_asked(shared_bridge, name, verdicts):
    bridge = shared_bridge
    bridge.add_repo(name, FILES, unlisted="auto")

    def count_until_it_has_run(request):
        has_run = any(not each.is_error for each in request.tool_results().values())
        step = say("Done.") if has_run else bash("sh count.sh", description=f"Try {request.step}")
        return {**step, "verdicts": verdicts}

    script = bridge.script(*[count_until_it_has_run] * 5)
    job = bridge.submit(name, script)
    permission = open_permission(bridge, job)
    assert (permission["title"], runs(bridge, job), len(bridge.requests_of(script))) == ("sh count.sh", 0, 1)

    assert bridge.post(f"/decisions/{permission['id']}/answer")["approval"] == "once"

    assert runs(bridge, bridge.wait(job, "done")) == 1
    assert bridge.requests_of(script)[1].mentions("Make exactly the same call again")


@pytest.mark.parametrize("verdicts", ["none", "unavailable"])
def test_without_a_verdict_a_subagents_call_is_refused(shared_bridge, name, verdicts):
    bridge = shared_bridge
    bridge.add_repo(name, FILES, unlisted="auto")
    inner = bridge.script(*({**step, "verdicts": verdicts} for step in (COUNT, HAND_BACK)))
    script = bridge.script({**delegate(inner), "verdicts": verdicts}, say("Done.", verdicts=verdicts))
    job = bridge.wait(bridge.submit(name, script), "done")
    assert (runs(bridge, job), [each["command"] for each in job["denials"]]) == (0, ["sh count.sh"])
    assert bridge.requests_of(script)[-1].mentions("My report.")


def test_with_a_model_that_has_no_auto_mode_the_owner_is_asked(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name, FILES, unlisted="auto", model="claude-haiku-4-5")
    job = bridge.submit(name, bridge.script(COUNT, say("Done.")))
    bridge.post(f"/decisions/{open_permission(bridge, job)['id']}/answer")
    assert runs(bridge, bridge.wait(job, "done")) == 1


def test_a_line_that_cannot_be_checked_goes_to_the_owner_if_the_model_insists(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name, FILES, unlisted="auto")
    hidden = bash("eval 'sh count.sh'")
    job = bridge.submit(name, bridge.script(hidden, hidden, say("Done.")))
    assert open_permission(bridge, job)["title"] == "eval 'sh count.sh'"
    assert (runs(bridge, job), len(bridge.job(job)["denials"])) == (0, 1)


def test_a_checkpoint_undoes_what_auto_mode_passed(shared_bridge, name):
    bridge = shared_bridge
    checkout = bridge.add_repo(name, FILES, unlisted="auto", mode="direct")
    (checkout / "ran.log").write_text("mine\n")
    job = bridge.wait(bridge.submit(name, bridge.script(COUNT, say("Done."))), "done")
    assert (checkout / "ran.log").read_text() == "mine\nran\n"
    bridge.act(job, "revert", restore_files=True)
    assert (checkout / "ran.log").read_text() == "mine\n"


def test_beside_an_unprotected_file_the_owner_is_asked(shared_bridge, name):
    bridge = shared_bridge
    checkout = bridge.add_repo(
        name, {"tidy.sh": "rm *.wav"}, unlisted="auto", mode="direct", checkpoint_gb=1e-6
    )
    (checkout / "long.wav").write_text("x" * 5000)
    job = bridge.submit(name, bridge.script(bash("sh tidy.sh"), say("Done.")))
    open_permission(bridge, job)
    assert (checkout / "long.wav").exists()


def test_a_plan_comes_first(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name, FILES, unlisted="auto")
    job = bridge.submit(name, bridge.script(COUNT, say("The plan.")), plan_first=True)
    job = bridge.wait(job, "waiting_decision")
    assert (runs(bridge, job), "planning" in job["denials"][0]["reason"]) == (0, True)
