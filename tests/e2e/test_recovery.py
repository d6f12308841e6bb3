"""Runners, Claude Code and the service, killed or stopped."""

import json
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

from ccbridge.demo.model import say
from tests.support.bridge import copy_code
from tests.support.helpers import eventually
from tests.support.steps import WAITING, Held, commit_file, wait_for_file


def starts(go):
    log = Path(f"{go}.log")
    return len(log.read_text().split()) if log.exists() else 0


def test_a_killed_runner_is_resumed_before_the_next_job_gets_the_checkout(shared_bridge, name, tmp_path):
    bridge, go = shared_bridge, tmp_path / "go"
    bridge.add_repo(name, mode="direct", **WAITING)
    script = bridge.script(wait_for_file(go), say("Rendered."))
    first, second = bridge.submit(name, script), bridge.submit(name, bridge.script(say("Next.")))
    eventually(lambda: starts(go), 150)
    command = bridge.processes("wait.sh", str(go))

    bridge.runner_of(first).kill()

    eventually(lambda: starts(go) == 2, 150, lambda: bridge.story(first))
    assert not set(command) & set(bridge.processes())
    assert bridge.job(second)["waiting_on"] == "repo_lock"
    assert bridge.requests_of(script)[-1].mentions("You were interrupted")
    go.touch()
    assert bridge.wait(first, "done")["session_id"] == first["session_id"]
    bridge.wait(second, "done")
    assert [event["text"] for event in bridge.events(first, "status")] == ["queued", "running", "done"]


def test_a_job_whose_claude_code_keeps_dying_fails_as_interrupted(shared_bridge, name, tmp_path):
    bridge, go = shared_bridge, tmp_path / "go"
    bridge.add_repo(name, **WAITING)
    job = bridge.submit(name, bridge.script(*[wait_for_file(go)] * 4))

    for attempt, how in enumerate((signal.SIGKILL, signal.SIGINT, signal.SIGTERM), 1):
        eventually(lambda attempt=attempt: starts(go) == attempt, 150, lambda: bridge.story(job))
        bridge.processes(job["session_id"])[0].send_signal(how)

    assert bridge.wait(job, "failed")["fail_type"] == "interrupted"
    assert bridge.processes("wait.sh", str(go)) == []
    bridge.wait(bridge.reply(job, bridge.script(say("Back."))), "done")


def test_a_lost_or_broken_transcript_gives_a_fresh_session(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name)
    job = bridge.wait(bridge.submit(name, f"Master side A. {bridge.script(say('Side A is loud.'))}"), "done")

    def transcript():
        return eventually(lambda: list(bridge.home.glob(f".claude/projects/*/{job['session_id']}.jsonl")))[0]

    def lose_while_it_lingers():
        eventually(lambda: "Side A is loud." in transcript().read_text())
        transcript().unlink()

    def break_afterwards():
        bridge.act(job, "close")
        eventually(lambda: not bridge.runner_of(job))
        transcript().write_text("\0" * 100)

    for spoil in (lose_while_it_lingers, break_afterwards):
        spoil()
        script = bridge.script(say("Quieter."))

        earlier, job = job, bridge.wait(bridge.reply(job, script), "done")

        assert job["session_id"] != earlier["session_id"]
        assert all(
            map(bridge.requests_of(script)[0].mentions, ["was lost", "Master side A.", "Side A is loud."])
        )
    assert ["fresh session" in event["text"] for event in bridge.events(job, "notice")] == [True, True]


def test_silence_is_a_hang_only_outside_a_command(make_bridge, tmp_path):
    bridge, go = make_bridge(env={"CCBRIDGE_SILENCE_MINUTES": "0.2"}), tmp_path / "go"
    bridge.add_repo("app", **WAITING)
    working = bridge.submit("app", bridge.script(wait_for_file(go), say("Rendered.")))
    eventually(lambda: starts(go), 150)
    thinking = Held(say("Awake."))
    hung = bridge.submit("app", bridge.script(thinking))
    assert thinking.asked.wait(150)

    bridge.processes(hung["session_id"])[0].suspend()
    thinking.released.set()

    bridge.wait(hung, "done")
    assert "silent" in bridge.events(hung, "notice")[0]["text"]
    go.touch()
    bridge.wait(working, "done")
    assert starts(go) == 1


def test_a_claude_code_that_cannot_start_says_why(make_bridge, tmp_path):
    (broken := tmp_path / "claude").write_text("#!/bin/sh\necho 'libfoo is missing' >&2\nexit 1\n")
    broken.chmod(0o755)
    bridge = make_bridge(env={"CCBRIDGE_CLAUDE_PATH": str(broken)})
    bridge.add_repo("app")

    job = bridge.wait(bridge.submit("app", "Start."), "failed")

    assert job["fail_type"] == "agent_error"
    assert "libfoo is missing" in job["error"]


def test_stopping_or_killing_the_service_leaves_a_command_alone(bridge, tmp_path):
    go = tmp_path / "go"
    bridge.add_repo("app", **WAITING)
    job = bridge.submit("app", bridge.script(wait_for_file(go), commit_file("a.txt"), say("Rendered.")))
    eventually(lambda: starts(go), 150)
    runner = bridge.runner_of(job)
    second = bridge.command("serve", "--port=0", check=False)
    assert second.returncode
    assert "already running" in second.stderr

    assert bridge.stop(signal.SIGINT) == 0
    assert bridge.processes("-m ccbridge") == [runner]
    bridge.start()
    orphans = [each for part in ("web", "cluster", "sweep") for each in bridge.processes_of(part)]
    bridge.stop(signal.SIGKILL)
    bridge.start()
    eventually(lambda: not set(orphans) & set(bridge.processes()))
    assert bridge.runner_of(job) == runner
    bridge.stop()
    go.touch()
    eventually(lambda: not bridge.processes(), 150)
    bridge.start()

    assert bridge.job(job)["report"] == "Rendered."
    assert starts(go) == 1


def test_nothing_is_lost_while_the_database_is_locked(bridge):
    bridge.add_repo("app")
    last = Held(commit_file("a.txt"))
    job = bridge.submit("app", bridge.script(last, say("Finished.")))
    assert last.asked.wait(150)

    with closing(sqlite3.connect(bridge.data / "db.sqlite3", timeout=60, isolation_level=None)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        last.released.set()
        assert not Held(None).asked.wait(30)  # The 30 s are the situation, not a wait for something.
        assert bridge.job(job)["status"] == "running"

    assert len(bridge.wait(job, "done")["commits"]) == 1
    kinds = [event["kind"] for event in bridge.events(job)]
    assert kinds[-4:] == ["tool_call", "tool_result", "agent", "status"]


def test_an_upgrade_waits_for_a_restart_and_spares_a_running_job(make_bridge, tmp_path):
    code, go = copy_code(tmp_path / "code"), tmp_path / "go"
    bridge = make_bridge(code)
    bridge.add_repo("app", **WAITING)
    running = bridge.submit(
        "app", bridge.script(wait_for_file(go), commit_file("a.txt"), say("On the old code."))
    )
    eventually(lambda: starts(go), 150)

    latest = max(each.stem for each in code.glob("jobs/migrations/0*.py"))
    (code / "jobs/migrations/9999_later.py").write_text(LATER_MIGRATION % json.dumps(latest))
    eventually(lambda: bridge.get("/status")["hold"])
    waiting = bridge.wait_until(bridge.submit("app", "On the new code."), waiting_on="restart")
    assert "serve" in bridge.command("ledger", check=False).stderr
    bridge.stop()
    bridge.start()
    go.touch()

    assert bridge.wait(running, "done")["report"] == "On the old code."
    bridge.wait(waiting, "done")
    assert starts(go) == 1
    assert bridge.sql("select distinct mood from jobs_event") == [("calm",)]
    assert len(list(bridge.data.glob("backups/before-migration-*"))) == 1


LATER_MIGRATION = """
from django.db import migrations, models

class Migration(migrations.Migration):
    dependencies = [("jobs", %s)]
    operations = [migrations.AddField("event", "mood", models.TextField(db_default="calm"))]
"""
