"""A session moves between a job and the real Claude Code on a terminal."""

import sys
import uuid
from pathlib import Path

import requests

from ccbridge.demo.model import say
from repos.launcher import claude_program
from tests.support.helpers import eventually, git, write
from tests.support.steps import WAITING, bash, commit_file, wait_for_file
from tests.support.terminal import Terminal, skip_first_run_questions


def attach(bridge, job, config=None):
    key = bridge.model.env()["ANTHROPIC_API_KEY"]
    skip_first_run_questions((config or bridge.home) / ".claude.json", Path(job["workspace"]), key)
    command = [sys.executable, "-m", "ccbridge", "attach", str(job["id"])]
    return Terminal(command, cwd=bridge.root, env={**bridge.env, "TERM": "xterm-256color"})


def talk(bridge, terminal, answer, *steps):
    terminal.enter(bridge.script(*steps, say(answer)))
    terminal.wait_for(answer)


def test_an_attached_job_waits_and_then_knows_what_was_said(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name)
    job = bridge.wait(bridge.submit(name, bridge.script(commit_file("a.txt"), say("FromTheJob"))), "done")

    with attach(bridge, job) as terminal:
        terminal.wait_for("FromTheJob")
        assert not bridge.runner_of(job)
        talk(bridge, terminal, "AtTheDesk", bash("pwd"))
        assert bridge.model.tool_results()[-1].text == job["workspace"]
        assert "open in a terminal" in bridge.command("attach", job["id"], check=False).stderr
        bridge.act(job, "cancel")
        assert "open in a terminal" in bridge.command("cleanup", "--days=0", "--discarded").stdout
        later = bridge.script(say("Heard."))
        bridge.wait_until(bridge.reply(job, later), waiting_on="terminal")
        assert terminal.quit() == 0

    assert bridge.wait(job, "done")["session_id"] == job["session_id"]
    assert bridge.requests_of(later)[0].mentions("AtTheDesk")


def test_recovery_and_cancel_of_a_job_run_anyway_spare_the_terminal(shared_bridge, name, tmp_path):
    bridge, starts = shared_bridge, tmp_path / "go.log"
    bridge.add_repo(name, **WAITING)
    job = bridge.wait(bridge.submit(name, bridge.script(say("FromTheJob"))), "done")

    with attach(bridge, job) as terminal:
        terminal.wait_for("FromTheJob")
        waiting = wait_for_file(tmp_path / "go")
        bridge.wait_until(bridge.reply(job, bridge.script(*[waiting] * 3)), waiting_on="terminal")
        bridge.act(job, "run-anyway")
        eventually(starts.exists, 150)
        bridge.runner_of(job).kill()
        eventually(lambda: starts.read_text().count("started") == 2, 150, lambda: bridge.story(job))
        bridge.wait(bridge.act(job, "cancel"), "cancelled")
        talk(bridge, terminal, "StillHere")
        assert terminal.quit() == 0


def test_a_session_resumed_by_hand_is_not_forked_by_the_lingering_runner(shared_bridge, name):
    bridge = shared_bridge
    checkout = bridge.add_repo(name)
    job = bridge.wait(bridge.submit(name, bridge.script(say("One."))), "done")
    line = bridge.command("attach", job["id"], "--print").stdout
    bridge.wait(bridge.reply(job, bridge.script(say("FromTheJob"))), "done")
    env = {**bridge.env, **bridge.model.env(), "TERM": "xterm-256color"}
    skip_first_run_questions(bridge.home / ".claude.json", checkout, env["ANTHROPIC_API_KEY"])

    with Terminal(["sh", "-c", line], env=env) as terminal:
        terminal.wait_for("FromTheJob")
        talk(bridge, terminal, "ByHand")
        later = bridge.script(say("Heard."))
        bridge.wait_until(bridge.reply(job, later), waiting_on="terminal")
        assert bridge.runner_of(job)
        terminal.quit()

    bridge.wait(job, "done")
    assert bridge.requests_of(later)[0].mentions("ByHand")
    assert env["ANTHROPIC_API_KEY"] not in line


def test_a_direct_job_leaves_terminal_edits_to_the_owner_and_takes_up_its_permission(shared_bridge, name):
    bridge = shared_bridge
    checkout = bridge.add_repo(
        name, {"README.md": "Read\n", "mix.sh": "true\n"}, mode="direct", unlisted="ask"
    )
    git(checkout, "config", "user.name", "Owner")
    git(checkout, "config", "user.email", "owner@example.com")
    brief = bridge.script({"text": "FromTheJob", **bash("sh mix.sh")})
    job = bridge.wait(bridge.submit(name, brief), "waiting_decision")

    with attach(bridge, job) as terminal:
        terminal.wait_for("FromTheJob")
        mine = bash(
            "echo mine > mine.txt && git add mine.txt && git commit -qm Mine && echo more >> README.md"
        )
        write(checkout, {"draft.txt": "draft"})
        terminal.enter(bridge.script(mine, say("AtTheDesk"), bash("sh mix.sh"), say("Mixed.")))
        terminal.wait_for("AtTheDesk")
        terminal.quit()
    bridge.post(f"/decisions/{job['decisions'][0]['id']}/answer", text="yes")

    job = bridge.wait(job, "done")
    assert (job["report"], job["commits"], job["uncommitted"], job["denials"]) == ("Mixed.", [], [], [])
    assert git(checkout, "log", "-1", "--format=%s") == "Mine"
    assert git(checkout, "status", "--porcelain") == " M README.md\n?? draft.txt"


def test_a_sandboxed_job_opens_inside_its_sandbox(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name, sandbox=True)
    write(bridge.home, {"private.txt": "private"})
    job = bridge.wait(bridge.submit(name, bridge.script(say("FromTheJob"))), "done")
    config = next(bridge.data.glob(f"**/claude/projects/*/{job['session_id']}.jsonl")).parents[2]

    with attach(bridge, job, config) as terminal:
        terminal.wait_for("FromTheJob")
        talk(bridge, terminal, "Inside", bash(f"cat {bridge.home}/private.txt"), commit_file("desk.txt"))
        assert "No such file" in bridge.model.tool_results()[-2].text
        later = bridge.script(say("Heard."))
        bridge.wait_until(bridge.reply(job, later), waiting_on="terminal")
        terminal.quit()

    assert [commit["subject"] for commit in bridge.wait(job, "done")["commits"]] == ["Add desk.txt"]
    assert bridge.requests_of(later)[0].mentions("Inside")


def test_a_terminal_session_is_carried_on_as_a_job_and_left_untouched(shared_bridge, name):
    bridge, session = shared_bridge, str(uuid.uuid4())
    checkout = bridge.add_repo(name)
    env = {**bridge.env, **bridge.model.env(), "TERM": "xterm-256color"}
    skip_first_run_questions(bridge.home / ".claude.json", checkout, env["ANTHROPIC_API_KEY"])
    prompt = "Plan <b>this</b> " + bridge.script(say("AtTheDesk", usage={"output_tokens": 100_000}))
    with Terminal([claude_program(), "--session-id", session, prompt], cwd=checkout, env=env) as terminal:
        terminal.wait_for("AtTheDesk")
        terminal.quit()
    original = next(bridge.home.glob(f".claude/projects/*/{session}.jsonl"))
    before = original.read_bytes()

    for sandbox in (False, True):
        bridge.configure(name, sandbox=sandbox)
        brief, later = bridge.script(commit_file("a.txt"), say("Done.")), bridge.script(say("Again."))
        bridge.command("submit", name, brief, "--from-session", session)
        job = bridge.wait(bridge.get("/jobs", repo=name)["items"][0], "done")
        assert (job["from_session"], len(job["commits"])) == (session, 1)
        assert job["cost_usd"] < 0.1
        bridge.wait(bridge.reply(job, later), "done")
        assert all(bridge.requests_of(each)[0].mentions("AtTheDesk") for each in (brief, later))

    assert original.read_bytes() == before
    with requests.Session() as browser:
        browser.trust_env = False
        page = browser.get(f"{bridge.url}/admin/jobs/job/add/", cookies={"sessionid": bridge.log_in()}).text
    assert f'<option value="{session}">' in page and "Plan &lt;b&gt;this" in page
    listed = bridge.get(f"/repos/{name}/sessions")["items"]
    assert [(each["session_id"], each["first_prompt"]) for each in listed] == [(session, prompt)]
    bridge.add_repo(f"{name}-2")
    for given, reason in ((session, "did not begin"), (str(uuid.uuid4()), "no session"), ("../*", "/status")):
        assert (
            reason
            in bridge.post("/jobs", (400, 422), repo=f"{name}-2", brief="Go.", from_session=given)["detail"]
        )
