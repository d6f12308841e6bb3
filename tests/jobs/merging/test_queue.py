"""Merges that wait for a check of their result, with no service running."""

from pathlib import Path

import pytest

from ccbridge.core.actors import OWNER
from ccbridge.core.models import Notification
from jobs import merging
from jobs.lifecycle import get_job
from jobs.merging import worker
from jobs.merging.queue import queue_of
from jobs.models import Job, QueuedMerge, Status
from jobs.services.control import cancel_job, close_job
from jobs.services.deletion import delete_job
from jobs.services.reading import read_job
from jobs.services.replies import reply
from tests.support.checkouts import blockers, everything, merge, refusal_of, tip
from tests.support.helpers import commit, git

LIBRARY = {"lib.sh": "greet() { echo hello; }\n", "main.sh": ". ./lib.sh\n"}
REMOVES, CALLS = {"lib.sh": "\n"}, {"main.sh": ". ./lib.sh\ngreet\n"}


@pytest.fixture
def runs(tmp_path):
    """Each run of the check adds a line."""
    return tmp_path / "runs"


@pytest.fixture
def repo(make_repo, runs):
    return make_repo(files=LIBRARY, check_command=f"echo >> {runs}; sh -e main.sh")


@pytest.fixture
def passed_job(repo, done_job):
    def make(files):
        job = done_job(repo, files)
        Job.objects.filter(pk=job.pk).update(passed_head=job.workspace().head())
        return get_job(job.pk)

    return make


@pytest.fixture
def during_check(monkeypatch):
    """Does each action once the check has started, one for each time that it does."""

    def arrange(*actions):
        remaining, check = list(actions), worker.require_merge_passes

        def checking(job, progress, **commits):
            todo = [remaining.pop(0)] if remaining else []
            check(job, progress=lambda step: (progress(step), todo and todo.pop()()), **commits)

        monkeypatch.setattr(worker, "require_merge_passes", checking)

    return arrange


def subjects(repo):
    return git(repo.path, "log", "--first-parent", "--reverse", "--format=%s").splitlines()[1:]


def test_two_jobs_that_pass_alone_do_not_break_the_base(repo, passed_job, runs):
    removes, calls = passed_job(REMOVES), passed_job(CALLS)
    assert merge(removes).status == Status.MERGED
    assert not runs.exists() and not QueuedMerge.objects.exists()
    before = everything(repo.path)
    refusal = refusal_of(merge, calls)
    assert refusal.code == "check_failed" and "greet: not found" in refusal.detail
    assert everything(repo.path) == before
    failed = get_job(calls.pk)
    assert (failed.status, failed.merge_blocker["code"]) == (Status.DONE, "check_failed")
    assert "greet: not found" in failed.check_output and blockers(calls) == ["check_failed"]
    assert Notification.objects.get().title == "Not merged: A job"
    merging.revert_job(job_id=removes.pk, by=OWNER)
    assert merge(calls).status == Status.MERGED


def test_merges_land_in_the_order_of_asking_and_one_failure_holds_up_none(repo, passed_job):
    jobs = [passed_job(files) for files in (REMOVES, {"b": "b"}, CALLS)]
    commit(repo.path, {"a": "a"}, "Mine")
    up_to_date = passed_job({"c": "c"})
    asked = [jobs[2], jobs[0], up_to_date, jobs[1]]
    assert all(merge(job, wait=0).merge_pending for job in [*asked, asked[0]])
    assert [read_job(job_id=job.pk, by=OWNER).queued_merge.ahead for job in asked] == [0, 1, 2, 3]
    assert merge(asked[-1]).status == Status.MERGED
    assert subjects(repo) == ["Mine", *(f"Merge job {job.pk}: A job" for job in asked if job != jobs[0])]
    assert [each.state for each in QueuedMerge.objects.all()] == ["merged", "failed", "merged", "merged"]


def test_a_base_that_moves_during_the_check_is_checked_again(repo, passed_job, during_check, runs):
    job = passed_job(CALLS)
    commit(repo.path, {"a": "a"})
    during_check(
        lambda: merging.save_note(repo=repo.name, title="Idea", text="Text", by=OWNER),
        lambda: commit(repo.path, REMOVES),
    )
    assert refusal_of(merge, job).code == "check_failed"
    assert runs.read_text() == "\n" * 3


def test_a_base_that_never_rests_ends_the_merge(repo, passed_job, during_check, monkeypatch):
    job = passed_job(CALLS)
    commit(repo.path, {"a": "a"})
    monkeypatch.setattr(worker, "MAX_TRIES", 1)
    during_check(lambda: commit(repo.path, {"b": "b"}))
    assert refusal_of(merge, job).code == "head_changed"


@pytest.mark.parametrize(
    ("act", "status"),
    [
        (lambda job: reply(job_id=job.pk, text="Wait", by=OWNER), Status.QUEUED),
        (lambda job: cancel_job(job_id=job.pk, by=OWNER), Status.CANCELLED),
    ],
)
def test_a_reply_or_a_cancel_stops_the_check_and_the_merge(repo, passed_job, during_check, act, status):
    job = passed_job(CALLS)
    base = commit(repo.path, {"lib.sh": "sleep 3600\n"})
    during_check(lambda: act(job))
    assert refusal_of(merge, job).code == "job_changed"
    assert (get_job(job.pk).status, tip(repo), Notification.objects.count()) == (status, base, 0)


def test_the_merge_is_pinned_to_the_head_that_was_asked_for(repo, passed_job, job_commits):
    job = passed_job(CALLS)
    base = commit(repo.path, {"a": "a"})
    merge(job, wait=0)
    assert refusal_of(close_job, job_id=job.pk, by=OWNER).code == "merging"
    Job.objects.update(passed_head=job_commits(job, {"unseen": "x"}))
    worker.run_queue(queue_of(job))
    detail = read_job(job_id=job.pk, by=OWNER)
    assert (detail.job.merge_pending, detail.queued_merge.error_code) == (False, "head_changed")
    assert tip(repo) == base and Notification.objects.count() == 1


def test_a_job_that_is_deleted_or_merged_by_hand_meanwhile_holds_up_nothing(repo, passed_job, during_check):
    deleted, by_hand, last = (passed_job({name: name}) for name in "bcd")
    commit(repo.path, {"a": "a"})
    for job in (deleted, by_hand):
        merge(job, wait=0)
    merging.refresh_job(get_job(by_hand.pk))
    git(repo.path, "merge", "-q", "--no-edit", by_hand.branch)
    during_check(lambda: delete_job(job_id=deleted.pk, by=OWNER))
    assert merge(last).status == get_job(by_hand.pk).status == Status.MERGED
    assert [Path(repo.path, name).exists() for name in "bcd"] == [False, True, True]
    assert not Notification.objects.exists()


def test_the_sweep_drops_the_merge_of_a_job_that_has_moved_on(repo, passed_job):
    job = passed_job(CALLS)
    commit(repo.path, {"a": "a"})
    merge(job, wait=0)
    reply(job_id=job.pk, text="Wait", by=OWNER)
    assert not read_job(job_id=job.pk, by=OWNER).job.merge_pending
    merging.tend_merge_queues()
    assert QueuedMerge.objects.get().state == "dropped"
    assert "was not merged" in job.events.order_by("seq").last().text
