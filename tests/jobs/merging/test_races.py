"""Merges that meet another merge, a reply or a crash."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from django.db import connection

from ccbridge.core.actors import OWNER
from ccbridge.core.paths import run_file
from jobs import merging
from jobs.lifecycle import get_job
from jobs.models import Status
from jobs.queue.claim import claim
from jobs.services.control import cancel_job
from jobs.services.replies import reply
from repos.git import landing
from tests.support.checkouts import merge, refusal_of, revert, tip
from tests.support.helpers import commit, git


@pytest.fixture
def just_before_landing(monkeypatch):
    def arrange(action):
        land = landing.land
        monkeypatch.setattr(landing, "land", lambda *arguments: (action(), land(*arguments)))

    return arrange


def die_in(action, job, *, after_landing):
    """Runs `action` in a process that ends with no chance to tidy up."""
    connection.close()
    if not (child := os.fork()):
        try:
            land = landing.land
            landing.land = lambda *arguments: (after_landing and land(*arguments), os._exit(9))
            action(job)
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9


def merge_commits(repo):
    return git(repo.path, "rev-list", "--merges", "main").split()


@pytest.mark.django_db(transaction=True)
def test_g9_merges_at_the_same_moment_each_land_once(make_repo, done_job):
    repo = make_repo()
    first, second = done_job(repo, {"a.txt": "a"}), done_job(repo, {"b.txt": "b"})

    def in_thread(job):
        with closing(connection):
            return merge(job).status

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(in_thread, [first, second, first, second])) == {Status.MERGED}
    assert git(repo.path, "ls-files").split() == ["README.md", "a.txt", "b.txt"]
    assert (len(merge_commits(repo)), git(repo.path, "status", "--porcelain")) == (2, "")


def test_g13_a_reply_during_a_merge_waits_for_it_and_is_kept(make_repo, done_job, just_before_landing):
    job = done_job(make_repo(), {"a.txt": "a"})

    def meanwhile():
        reply(job_id=job.pk, text="One more thing", by=OWNER)
        merging.settle_interrupted_merges()
        assert claim(job.pk) is None
        assert refusal_of(cancel_job, job_id=job.pk, by=OWNER).code == "merging"

    just_before_landing(meanwhile)
    job = merge(job)
    assert (job.status, job.merges.get().commit) == (Status.QUEUED, tip(job.repo))
    assert "Merged into main" in job.events.last().text
    assert job.messages.get(seen=False).text == "One more thing"
    assert claim(job.pk)


def test_a_commit_by_the_owner_during_a_merge_is_not_lost(make_repo, done_job, just_before_landing):
    job, commits = done_job(make_repo(), {"a.txt": "a"}), []
    just_before_landing(lambda: commits or commits.append(commit(job.repo.path, {"owner.txt": "x"})))
    assert (refusal_of(merge, job).code, [tip(job.repo)]) == ("head_changed", commits)
    assert merge(job).status == Status.MERGED


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.django_db(transaction=True)
def test_g13_after_a_crash_git_is_asked_whether_it_landed(make_repo, done_job):
    repo = make_repo()
    job = done_job(repo, {"a.txt": "a"})
    die_in(merge, job, after_landing=False)
    merging.settle_interrupted_merges()
    assert (get_job(job.pk).status, get_job(job.pk).merge_intent, merge_commits(repo)) == ("done", None, [])
    assert "interrupted and did not reach main" in job.events.last().text

    die_in(merge, job, after_landing=True)
    commit(repo.path, {"later.txt": "x"})
    assert get_job(job.pk).status == Status.DONE
    merging.settle_interrupted_merges()
    assert (get_job(job.pk).status, [job.merges.get().commit]) == (Status.MERGED, merge_commits(repo))

    die_in(revert, job, after_landing=True)
    assert refusal_of(revert, job).code == "reverted"  # Settled by the next attempt, with no sweep.
    assert (get_job(job.pk).status, Path(repo.path, "a.txt").exists()) == (Status.CANCELLED, False)


def test_a_sweep_with_nothing_to_do_is_one_query_each(db, django_assert_num_queries):
    with django_assert_num_queries(2):
        merging.settle_interrupted_merges()
        assert not merging.any_push_due()


def test_a_merge_and_a_revert_ring_the_runner(make_repo, done_job, django_capture_on_commit_callbacks):
    job = done_job(make_repo(), {"a.txt": "a"})
    os.mkfifo(pipe := run_file(f"job-{job.pk}.pipe"))
    with os.fdopen(os.open(pipe, os.O_RDWR | os.O_NONBLOCK), "rb", buffering=0) as runner:
        for action in (merge, revert):
            with django_capture_on_commit_callbacks(execute=True):
                action(job)
            assert runner.read() == b"!"
