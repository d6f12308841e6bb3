"""A commit that the owner has dropped from the base never comes back with a job."""

from pathlib import Path

import pytest

from jobs import merging
from jobs.lifecycle import get_job
from jobs.merging.rewritten_base import rebase_if_blocked
from jobs.models import Status
from tests.support.checkouts import blockers, merge, refusal_of
from tests.support.helpers import commit, git, write

REWRITES = {
    "dropped": lambda checkout: git(checkout, "reset", "-q", "--hard", "HEAD~"),
    "amended": lambda checkout: (
        write(checkout, {"secret.txt": "amended"}),
        git(checkout, "commit", "-qa", "--amend", "-m", "Amended"),
    ),
}


def start_reply(job):
    merging.refresh_job(get_job(job.pk))
    job = get_job(job.pk)
    (workspace := job.workspace()).prepare(job.remember)
    assert "was moved onto main" in rebase_if_blocked(job, workspace)
    return job, workspace


def shown(job):
    workspace = get_job(job.pk).workspace()
    subjects = [each.subject for each in workspace.commits() if not each.subject.startswith("Merge")]
    return subjects, [change.path for change in workspace.changes()]


@pytest.mark.parametrize("rewrite", REWRITES)
@pytest.mark.parametrize("taken_by", ["branching", "fast-forward", "merge", "merge, no reflog", "sandbox"])
def test_only_the_jobs_own_commits_land(
    make_repo, done_job, job_commits, as_job, data_dir, taken_by, rewrite
):
    write(data_dir, {"claude.env": "ANTHROPIC_API_KEY=dummy\n"})
    repo = make_repo(sandbox=taken_by == "sandbox")
    job = None if taken_by in ("branching", "sandbox") else done_job(repo)
    if taken_by.startswith("merge"):
        job_commits(job, {"a.txt": "1"}, "First")
    secret = commit(repo.path, {"secret.txt": "password"}, "Secret")
    job = job or done_job(repo)
    as_job(job, "git merge -q --no-edit main")
    if not taken_by.startswith("merge"):
        job_commits(job, {"a.txt": "1"}, "First")
    job_commits(job, {"b.txt": "2"}, "Second")
    REWRITES[rewrite](repo.path)
    if "no reflog" in taken_by:
        git(repo.path, "reflog", "expire", "--expire=all", "--all")
    own = (["First", "Second"], ["a.txt", "b.txt"])
    assert (blockers(job), refusal_of(merge, job).code) == (["base_rewritten"], "base_rewritten")
    assert shown(job) == own

    start_reply(job)
    assert (merge(job).status, shown(job)) == (Status.MERGED, own)
    assert secret not in git(repo.path, "rev-list", "main")
    assert "password" not in git(repo.path, "log", "-p", "main")


def test_merging_the_rewritten_base_in_does_not_hide_the_dropped_commit(make_repo, done_job, as_job):
    repo = make_repo()
    commit(repo.path, {"secret.txt": "password"})
    job = done_job(repo, {"a.txt": "1"})
    REWRITES["dropped"](repo.path)
    commit(repo.path, {"later.txt": "x"})
    as_job(job, "git merge -q --no-edit main")
    assert (blockers(job), shown(job)) == (["base_rewritten"], (["Work"], ["a.txt"]))
    start_reply(job)
    merge(job)
    assert git(repo.path, "ls-files").split() == ["README.md", "a.txt", "later.txt"]


def test_work_that_clashes_is_left_for_the_job_to_resolve(make_repo, done_job, as_job):
    repo = make_repo()
    secret = commit(repo.path, {"secret.txt": "password"})
    job = done_job(repo, {"secret.txt": "job", "a.txt": "1"})
    head = job.workspace().head()
    REWRITES["amended"](repo.path)
    job, workspace = start_reply(job)
    assert "conflicts in secret.txt" in workspace.instructions()
    assert (blockers(job)[0], head in git(repo.path, "for-each-ref")) == ("uncommitted_changes", True)
    as_job(job, "echo both > secret.txt && git add -A && git commit -qm Resolve")
    merge(job)
    assert (Path(repo.path, "a.txt").exists(), secret in git(repo.path, "rev-list", "main")) == (True, False)


def test_a_job_with_no_commit_has_nothing_to_merge(make_repo, done_job):
    repo = make_repo()
    commit(repo.path, {"secret.txt": "password"})
    job = done_job(repo)
    REWRITES["dropped"](repo.path)
    assert (blockers(job), shown(job)) == (["no_commits"], ([], []))


def test_the_owners_commit_on_the_branch_and_an_undone_merge_are_no_rewrite(make_repo, done_job):
    job = done_job(repo := make_repo(), {"a.txt": "1"})
    commit(job.workspace().path, {"owner.txt": "x"})
    git(repo.path, "merge", "-q", "--no-ff", job.branch)
    REWRITES["dropped"](repo.path)
    assert (blockers(job), shown(job)) == ([], (["Work", "Change"], ["a.txt", "owner.txt"]))
