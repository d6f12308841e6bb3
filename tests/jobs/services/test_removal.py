"""A folder or a branch goes only after a look has shown that nothing would be lost."""

import pytest

from ccbridge.core.actors import OWNER
from jobs.lifecycle import get_job
from jobs.models import Status
from jobs.services.deletion import delete_job
from tests.jobs.services.test_cleanup import cleanup
from tests.support.checkouts import merge, revert
from tests.support.helpers import commit, git, init_checkout, write

IGNORES = {".gitignore": "deps/\n__pycache__/\n"}


def branches(repo):
    return git(repo.path, "branch", "--format=%(refname:short)").split()


@pytest.fixture
def library(tmp_path):
    return init_checkout(tmp_path / "library")


@pytest.mark.parametrize(
    "work",
    [
        "git switch -qc mine && git commit -q --allow-empty -m Mine && git switch -q main",
        "echo edit > README.md && git stash -q",
        "git switch -q --detach && git commit -q --allow-empty -m Mine",
    ],
)
def test_a_repo_that_setup_made_stays_once_it_has_unpushed_work(make_repo, done_job, as_job, library, work):
    repo = make_repo(files=IGNORES, setup=f"git clone -q {library} deps/lib")
    untouched, job = done_job(repo), done_job(repo)
    as_job(job, f"cd deps/lib && {work}")
    assert "repositories with unpushed commits: deps/lib" in cleanup()
    assert [each.workspace().path.exists() for each in (untouched, job)] == [False, True]
    (kept,) = delete_job(job_id=job.pk, by=OWNER)
    assert (kept.folder / "work/deps/lib/.git").exists()


@pytest.mark.parametrize("clone", ["--bare {} __pycache__/lib.git", "{} __pycache__/lib"])
def test_a_repo_among_caches_stays(make_repo, done_job, as_job, library, clone):
    job = done_job(make_repo(files=IGNORES))
    as_job(job, f"git clone -q {clone.format(library)} && git -C __pycache__/* remote remove origin")
    assert ("unpushed commits: __pycache__/lib" in cleanup(), job.workspace().path.exists()) == (True, True)


def test_the_owners_branch_in_a_submodule_stays(make_repo, done_job, library):
    repo = make_repo()
    git(repo.path, "-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
    git(repo.path, "commit", "-qm", "Add the library")
    inner = done_job(repo).workspace().path / "lib"
    git(inner, "branch", "mine", git(inner, "commit-tree", "-p", "HEAD", "-m", "Mine", "HEAD^{tree}"))
    assert ("commits in submodules: lib" in cleanup(), inner.exists()) == (True, True)


@pytest.mark.parametrize("place", ["work/in/lib", "work/lib", "scratch/lib"])
def test_a_staged_job_keeps_a_repo_wherever_it_is(make_repo, done_job, place):
    job = done_job(make_repo(mode="staged"), inputs=["README.md"])
    inner = init_checkout(job.workspace().context.folder / place, {})
    git(inner, "commit", "-q", "--allow-empty", "-m", "Mine")
    cleanup()
    (kept,) = delete_job(job_id=job.pk, by=OWNER)
    assert ("lib" in kept.reasons[0], git(inner, "log", "--format=%s")) == (True, "Mine")


@pytest.mark.parametrize("sandbox", [False, True])
@pytest.mark.parametrize("backed_up", ["queued", "queued, by an earlier release", "in setup"])
def test_a_folder_that_the_row_has_forgotten_is_taken_over(make_repo, done_job, data_dir, sandbox, backed_up):
    write(data_dir, {"claude.env": "ANTHROPIC_API_KEY=dummy\n"})
    job = done_job(make_repo(sandbox=sandbox), {"a.txt": "1"})
    branch, head, folder = job.branch, job.workspace().head(), job.workspace().path
    write(folder, {"mine.txt": "only copy"})
    in_setup = {**job.workspace_state, "begun": False, "furnishing": True}
    job.workspace_state, job.branch = in_setup if backed_up == "in setup" else {}, ""
    if "earlier" in backed_up:
        (folder.parent / "provisioned.json").unlink(missing_ok=True)
    job.workspace().prepare(job.remember)
    assert (job.branch, git(job.repo.path, "rev-parse", branch)) == (branch, head)
    assert (job.workspace().uncommitted(), len(job.workspace().commits())) == (["mine.txt"], 1)


def test_a_folder_of_unknown_origin_is_set_aside(make_repo, make_job):
    job = make_job(make_repo())
    write(job.workspace().path, {"mine.txt": "only copy"})
    job.workspace().prepare(job.remember)
    (aside,) = job.workspace().set_aside()
    assert (aside / "mine.txt").read_text() == "only copy"


@pytest.mark.parametrize("sandbox", [False, True])
def test_discarded_folders_go_only_when_asked_and_come_back(make_repo, done_job, data_dir, sandbox):
    write(data_dir, {"claude.env": "ANTHROPIC_API_KEY=dummy\n"})
    repo = make_repo(sandbox=sandbox)
    discarded, dirty = (done_job(repo, {"a.txt": "1"}, status=Status.CANCELLED) for _ in range(2))
    jobs = [discarded, dirty, done_job(repo, {"a.txt": "1"})]
    write(dirty.workspace().path, {"draft.txt": "x"})
    cleanup()
    assert "would remove" in cleanup("--days=0", "--discarded", "--dry-run")
    assert [job.workspace().path.exists() for job in jobs] == [True] * 3
    cleanup("--days=0", "--discarded", "--branches")
    assert [job.workspace().path.exists() for job in jobs] == [False, True, True]
    discarded.workspace().prepare(discarded.remember)
    assert (discarded.workspace().path / "a.txt").read_text() == "1"


def test_only_wholly_merged_branches_go_and_only_when_asked(make_repo, done_job, tmp_path):
    repo = make_repo()
    merged, added_to, in_use, dirty = (merge(done_job(repo, {f"{n}.txt": "1"})) for n in range(4))
    by_hand = done_job(repo, {"hand.txt": "1"}, has_unmerged_commits=True)
    git(repo.path, "merge", "-q", "--no-ff", by_hand.branch)
    commit(added_to.workspace().path, {"more.txt": "x"})
    write(dirty.workspace().path, {"draft.txt": "x"})
    before = branches(repo)
    assert f"would remove the branch {merged.branch}" in cleanup("--days=0", "--branches", "--dry-run")
    cleanup()
    assert branches(repo) == before
    git(repo.path, "worktree", "add", "-q", tmp_path / "mine", in_use.branch)
    assert f"kept the branch {in_use.branch}" in cleanup("--days=0", "--branches")
    assert set(before) - set(branches(repo)) == {merged.branch, by_hand.branch}
    assert get_job(by_hand.pk).status == Status.MERGED
    assert [change.path for change in merged.workspace().changes()] == ["0.txt"]
    merged.workspace().prepare(merged.remember)
    assert revert(merged).status == Status.CANCELLED
