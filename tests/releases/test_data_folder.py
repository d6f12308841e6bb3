"""A data folder that a release made opens whole. It is one long test, since making the folder is slow."""

import tomllib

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
)
from tests.support.bridge import PATIENCE_SECONDS
from tests.support.helpers import eventually, git
from tests.support.steps import bash, commit_file

pytestmark = [pytest.mark.service, pytest.mark.long, pytest.mark.timeout(900)]

REPOS = {
    "worktree": {},
    "direct": {"mode": "direct"},
    "staged": {"mode": "staged", "inputs": ["take.wav"]},
    "sandboxed-worktree": {"sandbox": True},
    "sandboxed-direct": {"mode": "direct", "sandbox": True},
    "sandboxed-staged": {"mode": "staged", "inputs": ["take.wav"], "sandbox": True},
}
QUESTION = "## Decisions needed\n1. Which tone?\n   - A. Warm\n   - B. Dry"
ROUTINES = """
from ccbridge.core.actors import OWNER
from jobs.models import Routine
from jobs.routines import save_routine
from repos.models import Repo
"""
# The routine falls due while the service is stopped, and each kind of task is left in the queue's table.
LEAVE_WORK = """
from django.utils import timezone
from django_q.models import Schedule
from django_q.tasks import async_task

routine = Routine(name="yearly", repo=Repo.objects.get(name="worktree"), brief={brief!r}, cron="0 3 1 1 *")
save_routine(routine=routine, by=OWNER)
Schedule.objects.update(next_run=timezone.now())
async_task("jobs.queue.dispatch.dispatch", cluster="sessions")
for cluster in ("default", "sessions"):
    async_task("jobs.queue.health.beat", cluster, cluster=cluster)
async_task("ccbridge.core.chores.start", "ccbridge.core.notify.send_due")
async_task("ccbridge.core.chores.start", "jobs.merging.pushes.push_due")
async_task("ccbridge.core.chores.start", "artifacts.previews.make_previews")
"""
EDIT_ROUTINE = """
routine = Routine.objects.get()
routine.cron = "0 4 1 1 *"
save_routine(routine=routine, by=OWNER)
"""


def test_a_data_folder_opens_whole(old_bridge, receiver):
    bridge = old_bridge
    jobs = run_a_job_in_each_mode(bridge)
    merged, asking = leave_a_merge_and_an_unsent_question(bridge, receiver)
    cookie, before = bridge.log_in(), snapshot(bridge, [*jobs.values(), merged, asking])
    bridge.command("backup", "old.tar.gz")
    queued = leave_queued_work_and_stop(bridge)

    pull(bridge.code)
    receiver.down.clear()
    bridge.start()

    assert_migrated(bridge)
    assert_unchanged(bridge, before, cookie)
    check_the_queue_goes_on(bridge, queued)
    await_alert(bridge, receiver, asking["title"])
    check_the_question_is_answered(bridge, asking)
    bridge.act(merged, "revert")
    assert not (bridge.root / "worktree/merged.txt").exists()
    check_replies(bridge, jobs)
    for name, job in jobs.items():
        check_merge_and_revert(bridge, job, bridge.root / name)
    check_the_routine_ticks(bridge)
    check_the_backup_restores(bridge, before)
    assert_nothing_crashed(bridge)


# With the release


def run_a_job_in_each_mode(bridge):
    add_repos(bridge, REPOS)
    jobs = {}
    for name in REPOS:
        render = bash("mkdir -p out && cp take.wav out/mix.wav")
        steps = [bash("cp in/take.wav out/mix.wav")] if "staged" in name else [render, commit_file("old.txt")]
        jobs[name] = bridge.submit(
            name, bridge.script(*steps, say(f"Before the upgrade.\n\n{LISTS_THE_MIX}"))
        )
    return {name: bridge.wait(job, "done") for name, job in jobs.items()}


def leave_a_merge_and_an_unsent_question(bridge, receiver):
    merged = bridge.submit("worktree", bridge.script(commit_file("merged.txt"), say("Added.")))
    bridge.act(bridge.wait(merged, "done"), "merge")
    assert (bridge.root / "worktree/merged.txt").exists()
    receiver.down.add("/phone")
    asking = bridge.submit("worktree", bridge.script(say(QUESTION)), title="音色")
    return merged, bridge.wait(asking, "waiting_decision")


def snapshot(bridge, jobs):
    """Returns what the API says of these jobs, except for the wording of merge blockers."""
    paths = [f"/jobs/{job['id']}{part}" for job in jobs for part in ("", "/events")]
    answers = {path: bridge.get(path) for path in [*paths, "/ledger"]}
    for answer in answers.values():
        answer.pop("merge_blocker_details", None)
    return {"api": answers, "jobs": jobs, "config": tomllib.loads(bridge.command("export_config").stdout)}


def leave_queued_work_and_stop(bridge):
    bridge.post("/queue/pause")
    first = bridge.submit("worktree", bridge.script(say("Queued.")))
    second = bridge.submit("sandboxed-worktree", bridge.script(say("Queued.")), depends_on=[first["id"]])
    assert bridge.stop() == 0
    eventually(lambda: not bridge.processes(), PATIENCE_SECONDS, bridge.processes)
    bridge.command("shell", "-c", ROUTINES + LEAVE_WORK.format(brief=bridge.script(say("Ticked."))))
    assert bridge.sql("select 1 from core_notification where title like '%音色%' and due_at is not null")
    return first, second


# With today's code


def cut_to(old, new):
    """Returns `new` without the keys that `old` does not have, at any depth."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: cut_to(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(cut_to, old, new))
    return new


def assert_unchanged(bridge, before, cookie):
    for path, answer in before["api"].items():
        assert cut_to(answer, bridge.get(path)) == answer, path
    assert cut_to(before["config"], tomllib.loads(bridge.command("export_config").stdout)) == before["config"]
    pages = [bridge.job(job)["url"].removeprefix(bridge.url) for job in before["jobs"]]
    for page in ("/admin/", *pages):
        shown = bridge.request("GET", page, cookies={"sessionid": cookie}, allow_redirects=False)
        assert shown.status_code == 200, page + bridge.logs()


def check_the_queue_goes_on(bridge, queued):
    assert bridge.get("/status")["hold"]["reason"] == "paused"
    bridge.post("/queue/resume")
    assert [bridge.wait(job, "done")["report"] for job in queued] == ["Queued."] * 2


def check_the_question_is_answered(bridge, job):
    bridge.post(f"/decisions/{job['decisions'][0]['id']}/answer", text=f"Warm. {bridge.script(say('Warm.'))}")
    assert bridge.wait(job, "done")["report"] == "Warm."


def check_replies(bridge, jobs):
    scripts = {}
    for name, job in jobs.items():
        assert_mix_plays(bridge, job)
        step = bash("cp out/mix.wav out/copy.wav") if job["mode"] == "staged" else commit_file("new.txt")
        scripts[name] = bridge.script(step, say("After the upgrade."))
        bridge.reply(job, scripts[name])
    for name, job in jobs.items():
        now = bridge.wait(job, "done")
        assert (now["report"], now["session_id"]) == ("After the upgrade.", job["session_id"]), name
        assert bridge.requests_of(scripts[name])[0].mentions("Before the upgrade."), name
        assert [each for each in bridge.results_of(scripts[name]) if each.is_error] == [], name


def check_merge_and_revert(bridge, job, checkout):
    job = bridge.job(job)
    if job["mode"] == "staged":
        assert bridge.act(job, "merge", expect=409)["code"] == "not_mergeable"
        assert {each["path"] for each in job["artifacts"]} == {"out/mix.wav", "out/copy.wav"}
        return
    assert [each["subject"] for each in job["commits"]] == ["Add old.txt", "Add new.txt"], checkout
    if job["mode"] == "worktree":
        assert bridge.act(job, "merge", expect_head=job["head"])["status"] == "merged"
    assert sorted(each.name for each in checkout.glob("*.txt")) == ["new.txt", "old.txt"], checkout
    bridge.act(job, "revert")
    assert list(checkout.glob("*.txt")) == []
    assert git(checkout, "status", "--porcelain") == ""
    assert_mix_plays(bridge, job)


def check_the_routine_ticks(bridge):
    def ticks():
        return [job for job in bridge.get("/jobs")["items"] if job["created_by"] == "routine:yearly"]

    [tick] = eventually(ticks, PATIENCE_SECONDS, bridge.logs)
    assert bridge.wait(tick, "done")["report"] == "Ticked."
    # An edit must find the stored schedule, or the routine would tick on both.
    bridge.command("shell", "-c", ROUTINES + EDIT_ROUTINE)
    assert bridge.sql("select cron from django_q_schedule where cron is not null") == [("0 4 1 1 *",)]


def check_the_backup_restores(bridge, before):
    bridge.stop()
    bridge.command("restore", "old.tar.gz")
    bridge.start()
    assert_migrated(bridge)
    assert bridge.get("/jobs")["count"] == len(before["jobs"])
    for job in before["jobs"]:
        events = f"/jobs/{job['id']}/events"
        # A job that was merged after the backup gains a line when that is noticed.
        stored = before["api"][events]["items"]
        assert cut_to(stored, bridge.get(events)["items"][: len(stored)]) == stored
    assert_mix_plays(bridge, before["jobs"][0])
    assert bridge.wait(bridge.submit("worktree", bridge.script(say("Again."))), "done")["report"] == "Again."
