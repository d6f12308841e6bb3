import pytest

from ccbridge.core.actors import OWNER
from jobs.lifecycle import get_job
from jobs.merging import revert_job
from tests.support.checkouts import everything, files_of, refusal_of, revert
from tests.support.helpers import commit, git, write
from tests.support.runs import PlayedRun, changes, restore, run_shell


def revert_all(job):
    return revert_job(job_id=job.pk, restore_files=True, by=OWNER)


def commit_file(name):
    return f"echo job >> {name} && git add {name} && git commit -qm x -- {name}"


def test_an_env_dropped_from_gitignore_is_still_the_owners(job):
    with PlayedRun(job) as run:
        run.shell("echo '*.wav' > .gitignore; echo job >> .env")
        assert run.workspace.left_to_commit() == [".gitignore"]
        assert [run.verdict(each) for each in ("git add .env", "rm .env")] == ["never", "unlisted"]


@pytest.mark.parametrize("undo", [revert, revert_all])
def test_a_revert_gives_back_the_owners_files_that_the_job_committed(job, checkout, undo):
    before = files_of(checkout)
    run_shell(job, "echo > .gitignore; echo job >> draft.txt; git add -A; git commit -qm all")
    assert changes(job) == {"draft.txt": "modified"}
    undo(job)
    assert files_of(checkout) == before


def test_what_appears_between_calls_is_the_owners(job, checkout):
    with PlayedRun(job) as run:
        run.shell("echo job | tee mine.txt .DS_Store .env")
        write(checkout, {"added.txt": "owner", "notes.txt": "owner", ".env": "owner"})
        run.shell("chmod +x added.txt")
        assert run.workspace.left_to_commit() == ["mine.txt"]
        assert [run.verdict(f"rm {name}") for name in ("mine.txt", "added.txt")] == ["allow", "unlisted"]
        assert {run.verdict(f"git add {name}") for name in ("added.txt", "notes.txt")} == {"never"}
    assert changes(job) == {"mine.txt": "created"}
    expected = files_of(checkout)
    del expected["mine.txt"]
    assert (revert_all(job).status, files_of(checkout)) == ("cancelled", expected)
    assert ".env" in changes(job, all=True)
    restore(job, ".env")
    assert (checkout / ".env").read_text() == "SECRET=1\n"


@pytest.mark.parametrize(("during_call", "by_name"), [(True, "allow"), (False, "never")])
def test_what_appears_after_a_crash_is_never_pressed_or_removed(job, checkout, during_call, by_name):
    crashed = PlayedRun(job)
    crashed.shell("echo job | tee mine.txt .env")
    crashed.crash(during_call=during_call)
    write(checkout, {"later.txt": "whose?", "notes.txt": "whose?"})
    with PlayedRun(job) as run:
        assert run.workspace.left_to_commit() == ["mine.txt"]
        assert run.verdict("git add later.txt && git commit -m x -- later.txt") == by_name
        assert [run.verdict(each) for each in ("git add 'l*r.txt'", "rm later.txt")] == ["never", "unlisted"]
    revert_all(job)
    assert [(checkout / name).read_text() for name in ("later.txt", ".env")] == ["whose?", "SECRET=1\n"]
    assert not (checkout / "mine.txt").exists()


def test_two_jobs_in_one_checkout_each_finish_their_own(repo, job, make_job):
    other = make_job(repo, status="done")
    run_shell(job, "echo a | tee -a a.txt notes.txt")
    with PlayedRun(other) as run:
        run.shell("echo b | tee -a b.txt notes.txt")
        assert run.workspace.left_to_commit() == ["b.txt", "notes.txt"]
        assert [run.verdict(each) for each in ("git add '[ab].txt'", "rm a.txt")] == ["never", "unlisted"]
    with PlayedRun(job, 2) as run:
        assert run.workspace.left_to_commit() == ["a.txt", "notes.txt"]
        assert run.verdict("git add a.txt notes.txt && git commit -m x -- a.txt notes.txt") == "allow"
        assert run.workspace.state.owner == ["draft.txt", "lyrics.txt"]


def test_a_job_may_remove_what_it_made_in_an_earlier_run_until_the_owner_edits_it(job, checkout):
    run_shell(job, "mkdir out; echo job | tee out/a.wav b.wav takes/2.wav")
    write(checkout, {"b.wav": "owner"})
    with PlayedRun(job, 2) as run:
        verdicts = [run.verdict(f"rm -r {name}") for name in ("out", "takes/2.wav", "b.wav", "takes")]
    assert verdicts == ["allow", "allow", "unlisted", "unlisted"]


def test_what_a_run_without_a_checkpoint_left_stays_the_jobs(job, checkout, end_run):
    job.workspace().prepare(job.remember)
    write(checkout, {"left.txt": "job"})
    end_run(job)
    with PlayedRun(job, 2) as run:
        run.shell("echo more >> left.txt")
        assert run.workspace.left_to_commit() == ["left.txt"]


def test_a_revert_restores_every_file_to_before_the_first_run(job, checkout):
    before = files_of(checkout)
    run_shell(job, f"{commit_file('notes.txt')}; echo 1 | tee .env new.txt later.txt; mv takes old")
    run_shell(job, f"{commit_file('later.txt')}; echo 2 | tee .env notes.txt later.txt", number=2)
    assert refusal_of(revert, job).code == "checkout_dirty"
    assert (revert_all(job).status, files_of(checkout)) == ("cancelled", before)
    assert refusal_of(revert_all, job).code == "reverted"
    restore(job, "new.txt")
    assert (checkout / "new.txt").read_text() == "1\n"


def test_a_refused_revert_restores_no_file(job, checkout):
    run_shell(job, f"{commit_file('a.txt')}; {commit_file('b.txt')}; echo 2 | tee .env a.txt")
    write(checkout, {"b.txt": "owner"})
    before = everything(checkout)
    assert (refusal_of(revert_all, job).code, everything(checkout)) == ("checkout_dirty", before)


@pytest.fixture
def clean_job(make_repo, make_job):
    return run_shell(make_job(make_repo("clean", mode="direct"), status="done"), commit_file("a.txt"))


def test_a_revert_on_another_branch_is_refused(clean_job):
    checkout = clean_job.repo.path
    git(checkout, "switch", "-c", "other")
    assert refusal_of(revert, clean_job).code == "branch_mismatch"
    git(checkout, "switch", "main")
    assert revert(clean_job).status == "cancelled"


@pytest.mark.parametrize("start", ["main", "main~1"])
def test_a_revert_of_runs_on_two_branches_is_refused(clean_job, start):
    git(clean_job.repo.path, "switch", "-c", "other", start)
    run_shell(clean_job, commit_file("b.txt"), number=2)
    assert refusal_of(revert, clean_job).code == "base_rewritten"


@pytest.mark.parametrize("has_record", [True, False])
def test_a_revert_after_a_rebase_is_refused(clean_job, has_record):
    checkout = clean_job.repo.path
    commit(checkout, {"owner.txt": "x"})
    run_shell(clean_job, commit_file("b.txt"), number=2)
    if not has_record:
        del clean_job.workspace_state["commits"]
        clean_job.save()
    git(checkout, "rebase", "--onto", "HEAD~2", "HEAD~1")
    before = everything(checkout)
    assert (refusal_of(revert, clean_job).code, everything(checkout)) == ("base_rewritten", before)
    assert get_job(clean_job.pk).status == "done"


def test_finders_file_in_a_worktree_is_not_left_to_commit(make_repo, make_job):
    workspace = make_job(make_repo("code"), prepared=True).workspace()
    write(workspace.path, {".DS_Store": "x", "a.txt": "job"})
    assert workspace.left_to_commit() == ["a.txt"]


@pytest.mark.parametrize("checkpoint_gb", [0, 1e-9])
def test_a_revert_spares_a_committed_file_that_no_checkpoint_holds(make_repo, make_job, checkpoint_gb):
    repo = make_repo("small", mode="direct", checkpoint_gb=checkpoint_gb)
    write(repo.path, {"draft.txt": "the owner's"})
    before = files_of(repo.path)
    job = run_shell(make_job(repo, status="done"), "echo job > new.txt; git add -A; git commit -qm all")
    revert(run_shell(job, commit_file("later.txt"), number=2))
    assert (files_of(repo.path), git(repo.path, "status", "--porcelain")) == (before, "?? draft.txt")
    assert not job.events.filter(kind="error").exists()


@pytest.mark.parametrize("later", ["true", "echo job | tee added.txt notes.txt; git commit -qam more"])
def test_a_revert_gives_back_what_the_owner_wrote_during_the_run_that_committed_it(job, checkout, later):
    with PlayedRun(job) as run:
        run.shell("true")
        write(checkout, {"added.txt": "owner", "notes.txt": "owner too"})
        expected = files_of(checkout)
        run.shell("git add -A; git commit -qm all")
    revert(run_shell(job, later, number=2))
    assert files_of(checkout) == expected
