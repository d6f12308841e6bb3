import sys
from pathlib import Path

import pytest

from ccbridge.core.actors import OWNER
from jobs.merging import revert_job
from repos.git import contention
from tests.repos.sandbox.support import commits, end_run, run, start_run
from tests.support.helpers import commit, git, init_checkout, write

mounted = pytest.mark.skipif(sys.platform != "linux", reason="Only there has the job a git folder of its own")


@pytest.fixture
def repo(make_repo, key):
    files = {"README.md": "Hello\n", "notes": "old\n", ".gitignore": "*.wav\n"}
    return make_repo(files=files, mode="direct", sandbox=True)


@pytest.fixture
def job(repo, make_job):
    return make_job(repo, prepared=True)


def listed(job):
    return [each.sha for each in job.workspace().commits()]


def test_commits_reach_the_branch_and_the_owners_edits_stay_as_they_were(repo, checkout, make_job):
    write(checkout, {"notes": "edited\n", "staged": "", "untracked": "", "take.wav": "sound"})
    git(checkout, "add", "staged")
    status = git(checkout, "status", "--porcelain")
    job = make_job(repo, prepared=True)
    sha = run(job, "cp take.wav a && git add a && git commit -qm A -- a && git rev-parse HEAD")
    assert job.workspace().uncommitted() == []
    assert job.workspace().has_work_to_check()
    assert end_run(job) == []
    assert listed(job) == [sha] == [git(checkout, "rev-parse", "main")]
    assert git(checkout, "status", "--porcelain") == status
    git(checkout, "restore", "--staged", "staged")
    revert_job(job_id=job.pk, by=OWNER)
    assert not (checkout / "a").exists()
    start_run(job)
    assert run(job, "git rev-parse HEAD; git diff --cached --name-only") == git(checkout, "rev-parse", "main")


def test_the_owner_may_commit_in_the_middle_of_a_run(job, checkout):
    first = commits(job, "a")
    mine = commit(checkout, {"notes": "new\n"})
    assert job.workspace().uncommitted() == []
    second = commits(job, "b")
    end_run(job)
    assert listed(job) == [first, second]
    assert {first, second, mine} <= set(git(checkout, "rev-list", "main").split())
    assert git(checkout, "status", "--porcelain") == ""
    assert [change.path for change in job.workspace().changes()] == ["a", "b"]
    revert_job(job_id=job.pk, by=OWNER)
    assert git(checkout, "diff", "--name-only", mine) == ""


@mounted
@pytest.mark.parametrize(
    "meanwhile", ["commits the same file", "switches branch", "amends", "holds the index"]
)
def test_commits_that_do_not_fit_are_kept_on_a_branch_of_their_own(job, checkout, monkeypatch, meanwhile):
    monkeypatch.setattr(contention, "PATIENCE_SECONDS", 0.2)
    sha = commits(job, "notes", "job")
    if meanwhile == "commits the same file":
        commit(checkout, {"notes": "owner\n"})
    elif meanwhile == "switches branch":
        git(checkout, "switch", "-qc", "other")
    elif meanwhile == "amends":
        git(checkout, "commit", "-q", "--amend", "-m", "Renamed")
    else:
        (checkout / ".git/index.lock").touch()
    before = git(checkout, "rev-parse", "main"), (checkout / "notes").read_text()
    [warning] = end_run(job)
    assert f"cc-bridge/{job.pk}" in warning
    assert listed(job) == [sha] == [git(checkout, "rev-parse", f"cc-bridge/{job.pk}")]
    assert (git(checkout, "rev-parse", "main"), (checkout / "notes").read_text()) == before


@mounted
def test_the_model_is_not_sent_back_for_files_in_commits_that_do_not_fit(job, checkout):
    commits(job, "notes", "job")
    git(checkout, "switch", "-qc", "other")
    assert job.workspace().left_to_commit() == []
    run(job, "echo new > forgotten")
    assert job.workspace().left_to_commit() == ["forgotten"]
    assert job.workspace().uncommitted() == ["forgotten", "notes"]


@mounted
@pytest.mark.parametrize("name", ["index.lock", "refs/heads/main.lock"])
def test_commits_wait_for_a_passing_lock(job, checkout, monkeypatch, name):
    sha, lock = commits(job, "notes"), checkout / ".git" / name
    lock.touch()
    monkeypatch.setattr(contention, "_wait_for_release", lambda *_: lock.unlink())
    assert (end_run(job), git(checkout, "rev-parse", "main"), lock.exists()) == ([], sha, False)


def test_a_crash_loses_no_commit_and_a_pause_nothing_staged(job, checkout):
    sha = commits(job, "a")
    start_run(job)
    run(job, "touch b && git add b")
    end_run(job)
    assert (git(checkout, "rev-parse", "main"), job.workspace().uncommitted()) == (sha, ["b"])
    start_run(job)
    assert run(job, "git diff --cached --name-only") == "b"


def test_what_the_owner_has_reset_away_does_not_come_back(job, checkout):
    start = git(checkout, "rev-parse", "main")
    commits(job, "a")
    end_run(job)
    git(checkout, "reset", "-q", "--hard", start)
    assert listed(job) == []
    start_run(job)
    end_run(job)
    assert git(checkout, "rev-parse", "main") == start


def test_a_repo_with_no_commit_takes_its_first(make_repo, key, make_job):
    repo = make_repo(files={}, mode="direct", sandbox=True)
    job = make_job(repo, prepared=True)
    sha = commits(job, "a")
    end_run(job)
    assert (git(repo.path, "rev-parse", "main"), git(repo.path, "status", "--porcelain")) == (sha, "")


@pytest.mark.parametrize("layout", ["submodule", "linked worktree"])
def test_other_layouts_work(repo, checkout, make_job, tmp_path, layout):
    if layout == "submodule":
        library = init_checkout(tmp_path / "library")
        git(checkout, "-c", "protocol.file.allow=always", "submodule", "-q", "add", library, "lib")
        git(checkout, "commit", "-qm", "Add a submodule")
    else:
        git(checkout, "worktree", "add", "-q", "-b", "dev", tmp_path / "linked")
        repo.path = str(tmp_path / "linked")
        repo.save()
    job = make_job(repo, prepared=True)
    assert run(job, "git status --porcelain") == ""
    sha = commits(job, "a")
    end_run(job)
    assert (git(repo.path, "rev-parse", "HEAD"), git(repo.path, "status", "--porcelain")) == (sha, "")
    assert Path(repo.path, "a").exists()


def test_a_filter_that_writes_to_its_store_as_git_lfs_does_works_for_a_status(repo, checkout, make_job):
    # Not named "lfs": a system-wide git-lfs sets `filter.lfs.process`, which git would run in its place.
    store = "$(git config lfs.storage || echo .git/lfs)"
    git(checkout, "config", "filter.store.clean", f'mkdir -p "{store}" && touch "{store}/tmp" && cat')
    git(checkout, "config", "filter.store.smudge", "cat")
    git(checkout, "config", "filter.store.required", "true")
    commit(checkout, {".gitattributes": "notes filter=store\n"})
    job = make_job(repo, prepared=True)
    run(job, "echo new > notes")
    assert job.workspace().uncommitted() == ["notes"]


@mounted
def test_the_index_stays_as_it_was_while_the_owner_holds_the_branch(job, checkout):
    sha = commits(job, "a")
    (lock := checkout / ".git/refs/heads/main.lock").touch()
    job.workspace().head()
    assert git(checkout, "status", "--porcelain") == "?? a"
    lock.unlink()
    assert (end_run(job), git(checkout, "rev-parse", "main")) == ([], sha)
    assert git(checkout, "status", "--porcelain") == ""
