"""What a Run keeps through a crash, and when the sweep takes its runner for stuck."""

import os
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from ccbridge.core import clock, disk, paths, version
from jobs import lifecycle
from jobs.models import Job, Run
from jobs.queue import recovery
from jobs.queue.claim import claim
from jobs.queue.wall_clock import Countdown
from tests.support.helpers import commit, git, write

REPORT = "Mixed.\n\n## Artifacts\n- take.txt\n"
ENDINGS = {
    "crashes": lambda _patch: Run.objects.update(recoveries=recovery.MAX_RECOVERIES),
    "cancel": lambda _patch: Job.objects.update(cancel_requested_by="owner"),
    "full disk": lambda patch: patch.setattr(disk, "is_full", lambda: True),
    "upgrade": lambda _patch: paths.run_file("version").write_text("older"),
    "timeout": lambda _patch: Run.objects.update(seconds_left=0),
}


@pytest.fixture
def run(make_repo, make_job):
    return claim(make_job(make_repo(), prepared=True).pk)


def minutes(count):
    return timedelta(minutes=count)


def minutes_to_deadline():
    return round((Run.objects.get().deadline - timezone.now()) / minutes(1))


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_run_that_is_given_up_keeps_its_report_and_artifacts(run, ending, monkeypatch):
    write(run.job.workspace().path, {"take.txt": "la"})
    Run.objects.update(drafts=[REPORT])
    ENDINGS[ending](monkeypatch)

    assert not recovery.recover(run.job_id, "Killed.")

    assert "Mixed." in Run.objects.get().report
    assert [(each.path, each.size, each.problem) for each in run.artifacts.all()] == [("take.txt", 2, "")]


def test_a_staged_run_that_is_given_up_keeps_its_outputs_without_a_report(make_repo, make_job):
    job = make_job(make_repo(), prepared=True, mode="staged", inputs=["README.md"])
    run = claim(job.pk)
    write(job.workspace().path, {"out/take.txt": "la"})
    Run.objects.update(recoveries=recovery.MAX_RECOVERIES)

    recovery.recover(job.pk, "Killed.")

    assert [(each.path, each.problem) for each in run.artifacts.all()] == [("out/take.txt", "")]


def test_a_run_is_given_up_even_if_it_never_got_a_workspace(make_repo, make_job):
    job = make_job(make_repo())
    claim(job.pk)
    Run.objects.update(recoveries=recovery.MAX_RECOVERIES, drafts=[REPORT])

    recovery.recover(job.pk, "Killed.")

    assert Job.objects.get().fail_type == "interrupted"


def test_a_power_cut_during_a_commit_leaves_no_lock_of_the_jobs_own(run):
    workspace = run.job.workspace()
    names = ("index.lock", "HEAD.lock", f"refs/heads/{workspace.branch}.lock", "refs/heads/main.lock")
    *jobs, owners = (workspace.path / git(workspace.path, "rev-parse", "--git-path", name) for name in names)
    for lock in (*jobs, owners):
        lock.touch()

    recovery.recover(run.job_id, "Killed.")

    assert commit(workspace.path, {"take.txt": "la"}) and owners.exists()


def test_a_resumed_run_gets_what_was_left_however_long_it_was_down(run):
    Run.objects.update(seconds_left=600, deadline=timezone.now() - timedelta(days=1))

    assert recovery.recover(run.job_id, "Killed.")

    assert minutes_to_deadline() == 10


@pytest.mark.parametrize(("served_ago", "left"), [(200, 10), (0, 60)])
def test_a_run_with_only_a_deadline_is_not_charged_for_downtime(run, served_ago, left):
    now = timezone.now()
    Run.objects.update(seconds_left=None, started_at=now - minutes(80), deadline=now + minutes(10))
    run.job.events.update(at=now - minutes(80))
    lifecycle.log(run.job_id, "agent", "Rendering.")
    run.job.events.filter(kind="agent").update(at=now - minutes(50))
    version.record_served()
    os.utime(paths.run_file("version"), ((now - minutes(served_ago)).timestamp(),) * 2)

    assert recovery.recover(run.job_id, "Killed.")

    assert minutes_to_deadline() == left


@pytest.mark.parametrize(("monotonic_jump", "charged"), [(2, 2), (8 * 3600, 3)])
def test_waking_up_moves_the_deadline(run, monotonic_jump, charged, monkeypatch):
    now, morning = [0], timezone.now() + timedelta(hours=8)
    monkeypatch.setattr(clock, "time", SimpleNamespace(monotonic=lambda: now[0]))
    countdown = Countdown(run)

    now[0] += monotonic_jump
    monkeypatch.setattr(timezone, "now", lambda: morning)
    countdown.save()

    assert Run.objects.get().seconds_left == 90 * 60 - charged
    assert minutes_to_deadline() == 90


@pytest.mark.parametrize("cause", ["deadline", "cancel"])
def test_a_runner_is_stuck_only_after_time_awake(run, cause, monkeypatch):
    now, killed, long_ago = [0], [], timezone.now() - timedelta(hours=8)
    monkeypatch.setattr(recovery, "_overdue", {})
    monkeypatch.setattr(clock, "time", SimpleNamespace(monotonic=lambda: now[0]))
    monkeypatch.setattr(recovery.wakeups, "runner_of", lambda job_id: job_id)
    monkeypatch.setattr(recovery.processes, "end", lambda runners, grace: killed.extend(runners))
    if cause == "cancel":
        Job.objects.update(cancel_requested_by="owner", cancel_requested_at=long_ago)
    else:
        Run.objects.update(deadline=long_ago)

    def sweep_after(*gaps):
        for seconds in gaps:
            now[0] += seconds
            recovery.end_stuck_runners()

    sweep_after(0, 8 * 3600)
    assert killed == []
    sweep_after(*[2] * (3 if cause == "cancel" else 300))
    assert killed == [run.job_id]
