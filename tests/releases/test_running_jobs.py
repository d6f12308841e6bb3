"""Jobs that are running when the code is replaced under them, and the old service is killed."""

import signal

import pytest

from ccbridge.demo.model import say
from tests.releases.history import pull
from tests.releases.upgrading import (
    LISTS_THE_MIX,
    add_repos,
    assert_migrated,
    assert_mix_plays,
    assert_nothing_crashed,
    await_alert,
    read_logs,
)
from tests.support.bridge import PATIENCE_SECONDS
from tests.support.helpers import eventually
from tests.support.steps import WAITING, bash, commit_file, wait_for_file

pytestmark = [pytest.mark.service, pytest.mark.long, pytest.mark.timeout(900)]

REPOS = {"worktree": {}, "direct": {"mode": "direct"}, "sandboxed": {"sandbox": True}, "killed": {}}


def test_running_jobs_finish_or_resume_and_the_old_service_is_ended(old_bridge, receiver, tmp_path):
    bridge = old_bridge
    add_repos(bridge, REPOS, extra_paths=[str(tmp_path)], **WAITING)
    jobs = {name: submit_waiting_job(bridge, name, tmp_path / name) for name in REPOS}
    lingering = bridge.wait(bridge.submit("worktree", bridge.script(say("Before."))), "done")
    eventually(lambda: starts(tmp_path) == dict.fromkeys(REPOS, 1), PATIENCE_SECONDS, bridge.logs)
    runners = {name: bridge.runner_of(job) for name, job in jobs.items()}
    old_service = processes_without_a_job(bridge, [*jobs.values(), lingering])

    pull(bridge.code)
    bridge.stop(signal.SIGKILL)
    runners.pop("killed").kill()
    assert len(old_service & set(bridge.processes())) >= 2  # The web server and a cluster are left.
    bridge.start(wait=False)  # The old web server may answer in its place.

    eventually(lambda: old_service.isdisjoint(bridge.processes()), 60, lambda: commands(bridge, old_service))
    eventually(bridge.is_healthy, PATIENCE_SECONDS, bridge.logs)
    assert_migrated(bridge)
    logs = read_logs(bridge)  # What the old service started in the middle of the pull found half of its code.
    eventually(
        lambda: starts(tmp_path)["killed"] == 2, PATIENCE_SECONDS, lambda: bridge.story(jobs["killed"])
    )
    assert bridge.wait(bridge.reply(lingering, bridge.script(say("After."))), "done")["report"] == "After."
    assert set(runners.values()) <= set(bridge.processes())
    assert bridge.get("/jobs", q="BEFORE. after.")["count"] == 1
    assert bridge.get("/jobs", q="ARTIFACTS")["count"] == 0
    for name in REPOS:
        (tmp_path / name).touch()
    for job in jobs.values():
        check_it_finishes(bridge, job)
        await_alert(bridge, receiver, job["title"])
    assert bridge.get("/jobs", q="ARTIFACTS")["count"] == len(jobs)  # Most are reports of the old runners.
    assert starts(tmp_path) == {**dict.fromkeys(runners, 1), "killed": 2}
    assert [name for name, job in jobs.items() if was_interrupted(bridge, job)] == ["killed"]
    for name in runners:
        check_reply_merge_and_revert(bridge, jobs[name], bridge.root / name)
    assert_nothing_crashed(bridge, since=logs)


def submit_waiting_job(bridge, repo, go):
    render = bash("mkdir -p out && cp take.wav out/mix.wav")
    script = bridge.script(wait_for_file(go), render, commit_file("old.txt"), say(LISTS_THE_MIX))
    return bridge.submit(repo, script, title=f"Mix in {repo}")


def starts(folder):
    """Returns how often each job has begun its long command."""
    return {log.stem: len(log.read_text().split()) for log in folder.glob("*.log")}


def processes_without_a_job(bridge, jobs):
    everything, runners = set(bridge.processes()), [bridge.runner_of(job) for job in jobs]
    return everything - {each for runner in runners for each in (runner, *runner.children(recursive=True))}


def commands(bridge, processes):
    return [each.cmdline() for each in bridge.processes() if each in processes]


def was_interrupted(bridge, job):
    return bridge.sql(f"select recoveries from jobs_run where job_id = {job['id']}") != [(0,)]


def check_it_finishes(bridge, job):
    done = bridge.wait(job, "done")
    assert done["session_id"] == job["session_id"]
    assert [each["subject"] for each in done["commits"]] == ["Add old.txt"]
    assert done["merge_blockers"] == ([] if job["mode"] == "worktree" else ["not_mergeable"])
    assert_mix_plays(bridge, done)


def check_reply_merge_and_revert(bridge, job, checkout):
    job = bridge.wait(bridge.reply(job, bridge.script(commit_file("new.txt"), say("Added."))), "done")
    if job["mode"] == "worktree":
        assert bridge.act(job, "merge", expect_head=job["head"])["status"] == "merged"
    assert sorted(each.name for each in checkout.glob("*.txt")) == ["new.txt", "old.txt"], checkout
    bridge.act(job, "revert")
    assert list(checkout.glob("*.txt")) == []
