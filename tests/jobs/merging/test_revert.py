from pathlib import Path

import pytest

from jobs.lifecycle import get_job
from jobs.merging import can_revert
from jobs.models import Job, Status
from tests.support.checkouts import (
    blockers,
    everything,
    files_of,
    merge,
    refusal_of,
    revert,
    tip,
    unfinished_work,
)
from tests.support.helpers import commit, git, write

MODES = pytest.mark.parametrize("mode", ["worktree", "direct"])


@pytest.fixture
def landed_job(make_repo, done_job):
    def make(mode):
        repo = make_repo(files={".gitignore": "*.wav\n", "a.txt": "a\n", "b.txt": "b\n"}, mode=mode)
        job = done_job(repo, {"a.txt": "job\n", "new.txt": "new\n"})
        return merge(job) if mode == "worktree" else job

    return make


@MODES
def test_a_revert_adds_commits_and_spares_everything_else(landed_job, mode):
    job = landed_job(mode)
    checkout = Path(job.repo.path)
    later = commit(checkout, {"later.txt": "x"})
    write(checkout, {"b.txt": "staged\n", "draft.txt": "x", "take.wav": "RIFF"})
    git(checkout, "add", "b.txt")
    before = unfinished_work(checkout)
    assert can_revert(job)
    job = revert(job)
    assert (job.status, can_revert(job), tip(job.repo, "main~1")) == (Status.CANCELLED, False, later)
    assert git(checkout, "ls-files").split() == [".gitignore", "a.txt", "b.txt", "later.txt"]
    assert ((checkout / "a.txt").read_text(), unfinished_work(checkout)) == ("a\n", before)
    assert [each.subject for each in job.workspace().commits()] == ["Work"]
    assert refusal_of(revert, job).code == "reverted"


@MODES
@pytest.mark.parametrize(("act", "code"), [(commit, "conflict"), (write, "checkout_dirty")])
def test_a_refused_revert_leaves_the_checkout_as_it_was(landed_job, mode, act, code):
    job = landed_job(mode)
    act(job.repo.path, {"a.txt": "the owner's\n"})
    before = everything(job.repo.path)
    refusal = refusal_of(revert, job)
    assert (refusal.code, refusal.files) == (code, ["a.txt"])
    assert (everything(job.repo.path), get_job(job.pk).status) == (before, job.status)


def test_a_reverted_job_is_never_merged_again(landed_job, job_commits):
    job = revert(landed_job("worktree"))
    job_commits(job, {"more.txt": "x"})
    assert (refusal_of(merge, job).code, blockers(job)) == ("reverted", ["reverted"])


def test_all_of_a_jobs_merges_are_undone_even_after_its_branch_is_gone(landed_job, job_commits):
    job = landed_job("worktree")
    job_commits(job, {"a.txt": "again\n"})
    Job.objects.update(status=Status.DONE)
    job = merge(job)
    job.workspace().remove()
    git(job.repo.path, "branch", "-d", job.branch)
    revert(job)
    assert files_of(job.repo.path) == {".gitignore": b"*.wav\n", "a.txt": b"a\n", "b.txt": b"b\n"}


def test_work_that_never_reached_the_base_cannot_be_reverted(make_repo, make_job, done_job):
    repo = make_repo()
    for job in (done_job(repo, {"a": "1"}), done_job(repo, mode="direct"), make_job(repo, status="failed")):
        assert (can_revert(job), refusal_of(revert, job).code) == (False, "no_commits")


def test_a_revert_waits_for_whoever_is_working_in_the_checkout(landed_job, make_job):
    job = landed_job("direct")
    running = make_job(job.repo, status=Status.RUNNING)
    assert (refusal_of(revert, job).code, refusal_of(revert, running).code) == ("repo_lock", "not_at_rest")


def test_what_the_job_has_undone_itself_is_not_brought_back(landed_job, as_job):
    job = landed_job("direct")
    as_job(job, "git revert --no-edit HEAD")
    assert "already undone" in refusal_of(revert, job).detail


def test_a_revert_leaves_the_human_queue_that_a_job_swept_in(make_repo, done_job):
    repo = make_repo(mode="direct", human_queue="state/queue.md")
    job = done_job(repo, {"state/queue.md": "## [ ] a: Listen\n", "a.txt": "job"})
    write(repo.path, {"state/queue.md": "## [x] a: Listen\n"})
    revert(job)
    assert files_of(repo.path) == {"README.md": b"Hello\n", "state/queue.md": b"## [x] a: Listen\n"}
