from pathlib import Path

import pytest

from jobs.merging import reset_hint
from repos.policy import judge_command
from tests.support.checkouts import files_of, refusal_of, revert, tip
from tests.support.helpers import commit, git, write

FILES = {".gitignore": "*.wav\n", "lyrics.txt": "one\n", "notes.txt": "two\n"}


def start_run(job):
    job.workspace().prepare(job.remember)


def verdict(job, command, reported=()):
    return judge_command(command, job.workspace().rules(reported=reported))


def subjects(job):
    return [each.subject for each in job.workspace().commits()]


def test_d1_each_job_lists_and_reverts_only_its_own_commits(make_repo, done_job, job_commits, end_run):
    repo = make_repo(mode="direct")
    git(repo.path, "config", "user.name", "Owner")
    start = tip(repo)
    first = done_job(repo, {"first.txt": "1\n"})
    second = done_job(repo, {"second.txt": "2\n"})
    start_run(first)
    job_commits(first, {"first.txt": "1\n2\n"}, "Resumed")
    commit(repo.path, {"owner.txt": "x"}, "By hand")
    job_commits(first, {"last.txt": "3\n"}, "Last")
    end_run(first)
    assert (subjects(first), subjects(second)) == (["Work", "Resumed", "Last"], ["Work"])
    assert [change.path for change in first.workspace().changes()] == ["first.txt", "last.txt"]
    assert tip(repo, f"refs/cc-bridge/{first.pk}/before") == start
    revert(first)
    assert sorted(files_of(repo.path)) == ["README.md", "owner.txt", "second.txt"]


def test_d2_a_repo_with_no_commit_has_no_starting_point(make_repo, make_job, job_commits, end_run):
    repo = make_repo(files={}, mode="direct")
    job = make_job(repo, prepared=True, status="done")
    assert (job.workspace_state["before"], job.workspace().head(), subjects(job)) == (None, None, [])
    assert "no starting point" in job.workspace().starting_point()
    job_commits(job, {"a.txt": "1\n"})
    end_run(job)
    assert (subjects(job), reset_hint(job)) == (["Work"], None)
    assert [(each.path, each.status) for each in job.workspace().changes()] == [("a.txt", "added")]
    revert(job)
    assert files_of(repo.path) == {}


def test_a_before_ref_from_an_earlier_database_is_never_moved(make_repo, make_job):
    repo = make_repo(mode="direct")
    job, old = make_job(repo), tip(repo)
    git(repo.path, "update-ref", f"refs/cc-bridge/{job.pk}/before", old)
    new = commit(repo.path, {"a": "1"})
    start_run(job)
    assert tip(repo, f"refs/cc-bridge/{job.pk}/before") == old
    assert tip(repo, job.workspace_state["before_ref"]) == new


def test_a_detached_checkout_fails_setup(make_repo, make_job):
    repo = make_repo(mode="direct")
    git(repo.path, "switch", "--detach")
    refusal = refusal_of(start_run, make_job(repo))
    assert (refusal.code, "detached" in refusal.detail) == ("setup", True)


@pytest.mark.parametrize(
    ("state", "refused", "allowed"),
    [
        ("edited", ["git add -A", "git add .", "git commit -am x"], ["git commit -m x"]),
        ("staged", ["git add -A", "git commit -m x"], ["git commit -m x -- mine.txt"]),
        ("untracked", ["git add -A", "git add '*.txt'"], ["git commit -am x"]),
    ],
)
def test_d5_the_owners_unfinished_work_stays_out_of_commits(make_repo, make_job, state, refused, allowed):
    repo = make_repo(files=FILES, mode="direct")
    name = "下書き.txt" if state == "untracked" else "lyrics.txt"
    write(repo.path, {name: "unfinished\n"})
    if state == "staged":
        git(repo.path, "add", name)
    job = make_job(repo, prepared=True)
    write(repo.path, {"mine.txt": "x"})
    for command in refused:
        answer = verdict(job, command)
        assert (answer.kind, name in answer.reason) == ("never", True), command
    assert {verdict(job, command).kind for command in [*allowed, "git add mine.txt"]} == {"allow"}
    assert name in job.workspace().instructions()
    assert job.workspace().uncommitted() == ["mine.txt"]
    commit(repo.path, {name: "finished\n"})
    assert verdict(job, "git add -A").kind == "allow"


def test_what_a_job_left_stays_its_own_until_someone_else_touches_it(make_repo, make_job, end_run):
    repo = make_repo(mode="direct")
    job = make_job(repo, prepared=True)
    write(repo.path, {"a.txt": "job", "b.txt": "job", "mix.wav": "RIFF"})
    start_run(job)  # As after a crash.
    assert job.workspace().left_to_commit() == ["a.txt", "b.txt"]
    end_run(job)
    write(repo.path, {"b.txt": "the owner's edit", "c.txt": "the owner's"})
    assert job.workspace().uncommitted() == ["a.txt", "mix.wav"]
    start_run(job)
    assert job.workspace().rules().owner_dirty() == ["b.txt", "c.txt"]


def test_a_job_may_remove_only_what_it_made_and_has_not_listed(make_repo, make_job):
    repo = make_repo(files=FILES, mode="direct")
    write(repo.path, {"takes/original.wav": "RIFF", "draft.txt": "x"})
    job = make_job(repo, prepared=True)
    for name in ("notes.txt", "draft.txt"):  # Saved as editors do, by replacing the file.
        Path(repo.path, name).unlink()
    made = ["tmp/a.wav", "takes/try.wav", "out/mix.wav", "notes.txt", "draft.txt"]
    write(repo.path, dict.fromkeys(made, "new"))
    reported = [Path(repo.path, "out/mix.wav")]
    for target in ("-r tmp", "takes/try.wav"):
        assert verdict(job, f"rm {target}", reported).kind == "allow", target
    for target in ("takes/original.wav", "-r takes", "out/mix.wav", "-r out", "notes.txt", "draft.txt"):
        assert verdict(job, f"rm {target}", reported).kind != "allow", target


def test_the_reset_hint_is_exact_and_says_what_else_would_go(make_repo, done_job, as_job):
    repo = make_repo("my album", files=FILES, mode="direct")
    start, job = tip(repo), done_job(repo, {"a.txt": "job"})
    commit(repo.path, {"b.txt": "x"}, "By hand")
    write(repo.path, {"lyrics.txt": "unfinished\n", "untracked.txt": "survives"})
    hint = reset_hint(job)
    assert ([each.subject for each in hint.other_commits], hint.dirty_files) == (["By hand"], ["lyrics.txt"])
    as_job(job, f"cd / && {hint.command}")
    assert (tip(repo), git(repo.path, "status", "--porcelain")) == (start, "?? untracked.txt")
    assert (reset_hint(job), reset_hint(done_job(repo, {"a": "1"}, mode="worktree"))) == (None, None)
