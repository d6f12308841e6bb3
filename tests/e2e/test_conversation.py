"""Steering, racing replies, stopping, and the runner that lingers."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ccbridge.demo.model import say
from tests.support.helpers import eventually
from tests.support.steps import WAITING, Held, bash, commit_file, wait_for_file

STUBBORN = (
    "trap '' TERM\nsetsid sh -c 'trap \"\" TERM; sleep $0' $1 &\nenv -i HOME=$HOME sleep $1 &\nsleep $1\n"
)


def test_a_message_steers_a_running_job_and_is_undelivered_until_the_model_has_it(
    shared_bridge, name, tmp_path
):
    bridge, first, second = shared_bridge, tmp_path / "first", tmp_path / "second"
    bridge.add_repo(name, **WAITING)
    reading = Held(wait_for_file(second))
    script = bridge.script(wait_for_file(first), reading, say("Blue it is."))
    job = bridge.submit(name, script)
    eventually(Path(f"{first}.log").exists, 150)

    def progress():
        columns = "count(sent_at), count(delivered_at), sum(seen)"
        return bridge.sql(f"select {columns} from jobs_message where text = 'Use blue.'")[0]

    assert bridge.reply(job, "Use blue.")["status"] == "running"
    eventually(lambda: progress() == (1, 0, 0))
    first.touch()
    assert reading.asked.wait(150)
    assert progress() == (1, 0, 0)
    reading.released.set()
    eventually(Path(f"{second}.log").exists, 150)
    assert progress() == (1, 1, 0)
    second.touch()

    assert bridge.wait(job, "done")["report"] == "Blue it is."
    assert progress() == (1, 1, 1)
    assert json.dumps(bridge.requests_of(script)[-1].messages).count("Use blue.") == 1
    assert [event["text"] for event in bridge.events(job, "status")] == ["queued", "running", "done"]


def test_racing_replies_are_each_delivered_once(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name)
    last_reply = Held(say("## Decisions needed\n1. Which font?"))
    brief = bridge.script(last_reply)
    job = bridge.submit(name, brief, request_id=name)
    assert bridge.submit(name, brief, request_id=name)["id"] == job["id"]
    assert last_reply.asked.wait(150)

    bridge.reply(job, "note-late.", keep_open=True)
    last_reply.released.set()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: bridge.reply(job, f"note-{number}.", keep_open=True), range(8)))

    job = bridge.wait(job, "waiting_decision")
    last = [each for each in bridge.model.requests if each.session_id == job["session_id"]][-1]
    assert [json.dumps(last.messages).count(f"note-{each}.") for each in ["late", *range(8)]] == [1] * 9
    assert [decision["title"] for decision in job["decisions"]] == ["Which font?"]


def test_cancel_ends_every_process_and_a_reply_resumes(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name, {"stubborn.sh": STUBBORN}, allow=["sh stubborn.sh"])
    job = bridge.submit(name, bridge.script(bash("sh stubborn.sh 7771")))
    eventually(lambda: len(bridge.processes("sleep 7771")) == 3, 150)

    bridge.act(job, "cancel")

    assert bridge.wait(job, "cancelled")["cost_usd"] > 0
    assert bridge.processes("7771") == bridge.processes(job["session_id"]) == []
    again = bridge.script(say("Resumed."))
    assert bridge.wait(bridge.reply(job, again), "done")["session_id"] == job["session_id"]
    assert not bridge.requests_of(again)[0].mentions("You may have seen")


def test_cancel_stops_a_setup(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name, setup="sleep 7772")
    job = bridge.submit(name, "Never read.")
    eventually(lambda: bridge.processes("sleep 7772"), 150)

    bridge.wait(bridge.act(job, "cancel"), "cancelled")

    assert bridge.processes("sleep 7772") == []


def test_cancel_stops_the_git_that_makes_the_worktree(shared_bridge, name):
    bridge = shared_bridge
    checkout = bridge.add_repo(name, {".gitattributes": "*.bin filter=slow", "a.bin": "Large."})
    subprocess.run(["git", "config", "filter.slow.smudge", "sleep 7776"], cwd=checkout, check=True)
    job = bridge.submit(name, "Never read.")
    eventually(lambda: bridge.processes("sleep 7776"), 150)

    bridge.wait(bridge.act(job, "cancel"), "cancelled")

    assert bridge.processes("sleep 7776") == []


def test_a_plan_that_is_accepted_while_the_job_explains_it_is_built(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name)
    job = bridge.wait(bridge.submit(name, bridge.script(say("A plan.")), plan_first=True), "waiting_decision")
    explaining = Held(say("It is quicker."))
    bridge.reply(job, f"Why? {bridge.script(explaining)}", keep_open=True)
    assert explaining.asked.wait(150)

    bridge.reply(job, f"Go ahead. {bridge.script(commit_file('a.txt'), say('Built.'))}")
    explaining.released.set()

    assert len(bridge.wait(job, "done")["commits"]) == 1


def test_the_three_time_limits(shared_bridge, name):
    bridge = shared_bridge
    limits = {"bash_default_minutes": 0.01, "bash_max_minutes": 5, "wall_clock_minutes": 0.4}
    bridge.add_repo(name, allow=["sleep"], **limits)
    script = bridge.script(
        bash("sleep 7773"), bash("sleep 1 && echo slept", timeout=60_000), bash("sleep 7774", timeout=300_000)
    )

    job = bridge.wait(bridge.submit(name, script), "failed")

    cut_short, finished = bridge.results_of(script)
    assert "timed out" in cut_short.text
    assert finished.text == "slept"
    assert job["fail_type"] == "timeout"
    assert bridge.processes("sleep 777") == []
    bridge.wait(bridge.reply(job, bridge.script(say("Went on."))), "done")


def test_a_reply_changes_the_model_of_a_lingering_and_of_a_running_job(shared_bridge, name, tmp_path):
    bridge = shared_bridge
    bridge.add_repo(name, **WAITING)

    def asked(script):
        body = bridge.requests_of(script)[0].body
        return body["model"].split("-")[1], body["output_config"]["effort"]

    job = bridge.wait(bridge.submit(name, bridge.script(say("One.")), model="sonnet", effort="low"), "done")
    assert bridge.runner_of(job)
    harder, steer = bridge.script(wait_for_file(tmp_path / "go")), bridge.script(say("Two."))
    bridge.reply(job, harder, model="opus", effort="high")
    eventually(lambda: bridge.job(job)["activity"])
    bridge.reply(job, steer, model="sonnet")
    eventually(
        lambda: not bridge.sql(f"SELECT id FROM jobs_message WHERE job_id = {job['id']} AND sent_at IS NULL")
    )
    (tmp_path / "go").touch()
    bridge.wait(job, "done")
    bridge.wait(bridge.reply(job, back := bridge.script(say("Three.")), model="opus"), "done")
    assert [*map(asked, (harder, steer, back))] == [("opus", "high"), ("sonnet", "high"), ("opus", "high")]
    assert bridge.requests_of(back)[0].mentions("One.")


def test_a_lingering_runner_serves_a_reply_and_leaves_when_it_should(bridge):
    bridge.add_repo("app", {"daemon.sh": "setsid sleep 7775 >/dev/null 2>&1 &"}, allow=["sh daemon.sh"])
    job = bridge.wait(bridge.submit("app", bridge.script(bash("sh daemon.sh"), say("One."))), "done")
    [claude] = bridge.processes(job["session_id"])
    assert bridge.processes("sleep 7775") == []
    assert bridge.get("/status")["running"] == 0

    second = bridge.wait(bridge.reply(job, bridge.script(commit_file("a.txt"), say("Two."))), "done")
    assert bridge.processes(job["session_id"]) == [claude]

    bridge.configure("app", allow=["printenv"], env={"COLOUR": "green"})
    script = bridge.script(bash("printenv COLOUR"), say("Three."))
    third = bridge.wait(bridge.reply(job, script), "done")
    assert bridge.results_of(script)[-1].text == "green"
    assert [round(each["cost_usd"] / job["cost_usd"], 3) for each in (second, third)] == [2, 3]
    assert bridge.get("/usage")["total"]["output_tokens"] == 600

    bridge.act(job, "merge")
    eventually(lambda: not bridge.runner_of(job) and not bridge.processes(job["session_id"]))

    others = [bridge.wait(bridge.submit("app", "Stay a while."), "done") for _ in range(4)]
    eventually(lambda: [bool(bridge.runner_of(each)) for each in others] == [False, True, True, True])
    requests = len(bridge.model.requests)
    assert bridge.act(others[1], "close")["status"] == "done"
    bridge.act(others[2], "cancel")
    eventually(lambda: [bool(bridge.runner_of(each)) for each in others] == [False, False, False, True])
    assert len(bridge.model.requests) == requests

    assert bridge.stop() == 0
    eventually(lambda: not bridge.processes())
