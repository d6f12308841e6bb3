"""Runs that end, or go on, in less usual ways."""

import os

import pytest

from ccbridge.core import disk, version
from ccbridge.core.actors import OWNER
from ccbridge.core.locks import SERVE, locked
from ccbridge.core.paths import run_file
from ccbridge.core.wakeup_pipe import WakeupPipe
from jobs import lifecycle
from jobs.models import Decision, Denial, Run, RunStatus
from jobs.queue import recovery
from jobs.queue.claim import claim
from jobs.queue.endings import Ending, end_run
from jobs.runner import main
from jobs.runner.session import Session
from jobs.runner.watchdog import Watchdog
from jobs.services.decisions import allow_and_continue


@pytest.fixture
def run(make_repo, make_job):
    return claim(make_job(make_repo()).pk)


def test_a_run_that_is_given_up_keeps_its_report_questions_and_last_words(run):
    report = "Mixed.\n\n## Decisions needed\n1. Which take?"
    Run.objects.update(drafts=[report], recoveries=recovery.MAX_RECOVERIES)
    lifecycle.log(run.job_id, "agent", "Committing the notes.")

    assert not recovery.recover(run.job_id, "Killed.")

    job = lifecycle.get_job(run.job_id)
    assert (job.fail_type, job.runs.get().report) == ("interrupted", report)
    assert [decision.title for decision in job.decisions.holding()] == ["Which take?"]
    assert job.error.endswith("The last thing it said: Committing the notes.")


@pytest.mark.django_db(transaction=True)
def test_a_full_disk_stops_the_run(run, monkeypatch):
    monkeypatch.setattr(disk, "is_full", lambda: True)
    wakeup = WakeupPipe("job")

    with Watchdog(run, Session(run.job.key), wakeup) as watch:
        wakeup.notify()
        assert watch.stopping.wait(30)

    wakeup.close()
    assert (watch.ending.fail_type, watch.ending.reason) == ("interrupted", disk.full_message())


def test_continuing_from_a_refusal_leaves_no_permission_open(run):
    denial = Denial.objects.create(job=run.job, command="make all", reason="Unlisted.", shape="make all")
    end_run(run, Ending(RunStatus.DEFERRED, permission=Decision(title="make clean")))

    job = allow_and_continue(denial_id=denial.pk, by=OWNER)

    assert (job.status, job.decisions.get().status) == ("queued", "declined")


def test_a_runner_takes_no_new_run_with_the_settings_of_an_earlier_service(monkeypatch):
    version.record_served()
    os.utime(run_file("version"), (1, 1))
    monkeypatch.setattr(main, "_SERVICE", version.served_since())
    monkeypatch.setattr(main, "_LOADED", version.served())

    with locked(SERVE):
        assert main._service_is_current()
        version.record_served()
        assert not main._service_is_current()
