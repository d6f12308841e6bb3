"""The repo's check, run on the merge of a job and its base."""

from pathlib import Path

import psutil
import pytest

from jobs.merging.checking import require_merge_passes
from tests.support.checkouts import everything, files_of, refusal_of, tip
from tests.support.helpers import commit, git, init_checkout, write


def check(job, **options):
    return require_merge_passes(job, head=job.workspace().head(), base=tip(job.repo), **options)


def sleepers(seconds):
    return [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", seconds]]


@pytest.mark.parametrize("sandbox", [False, True])
def test_the_merge_is_set_up_and_checked_away_from_every_checkout(make_repo, done_job, data_dir, sandbox):
    (data_dir / "claude.env").write_text("ANTHROPIC_API_KEY=dummy\n")
    outside = data_dir.parent / "home/private"
    outside.write_text("reachable\n")
    shown = f"cat built app .env {outside}; git diff --name-only main; echo $API_TOKEN"
    repo = make_repo(
        files={".gitignore": ".env\nbuilt\n", "lib": "old\n"},
        sandbox=sandbox,
        copy_files=[".env"],
        env={"API_TOKEN": "hunter2hunter2"},
        setup="cp lib built",
        check_command=f"sleep 7741 & {shown}; false",
    )
    write(repo.path, {".env": "copied\n"})
    job = done_job(repo, {"app": "job\n"})
    commit(repo.path, {"lib": "new\n"})
    write(repo.path, {"lib": "uncommitted\n"})

    def traces():
        return everything(repo.path), git(repo.path, "worktree", "list"), files_of(job.workspace().path)

    before, steps = traces(), []
    refusal = refusal_of(check, job, progress=steps.append)
    assert refusal.code == "check_failed"
    assert "\nnew\njob\ncopied\n" in refusal.detail
    assert refusal.detail.endswith("\napp\n[secret]\n(exit code 1)")
    assert ("reachable" in refusal.detail) is not sandbox
    assert list(dict.fromkeys(steps)) == ["setup", "check"]
    assert traces() == before
    assert [*data_dir.glob("merge-checks/*"), *data_dir.glob("run/merge-check*"), *sleepers("7741")] == []


def test_nothing_runs_unless_the_base_adds_something(make_repo, done_job):
    repo = make_repo(check_command="false")
    job = done_job(repo, {"a": "a"})
    check(job)
    commit(repo.path, {"a": "a"})
    check(job)
    commit(repo.path, {"b": "b"})
    assert refusal_of(check, job).code == "check_failed"
    commit(repo.path, {"a": "other"})
    assert refusal_of(check, job).files == ["a"]


def test_a_setup_that_the_merge_breaks_fails_the_check(make_repo, done_job):
    repo = make_repo(setup="! cat broken", check_command="true")
    job = done_job(repo, {"a": "a"})
    commit(repo.path, {"broken": "bad lock file\n"})
    assert "bad lock file\n(exit code 1)\n(in the repo's setup command)" in refusal_of(check, job).detail


def test_submodules_are_checked_out_and_setup_leaves_the_owners_hooks_alone(make_repo, done_job, tmp_path):
    repo = make_repo(check_command="cat vendor/README.md; false")
    library = init_checkout(tmp_path / "library")
    git(repo.path, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "vendor")
    git(repo.path, "commit", "-qm", "Add the library")
    job = done_job(repo, {"a": "a"})
    job.repo.setup = 'd=$(git rev-parse --git-path hooks) && mkdir -p "$d" && touch "$d/pre-commit"'
    commit(repo.path, {"b": "b"})
    assert "\nHello\n" in refusal_of(check, job).detail
    assert not Path(repo.path, ".git/hooks/pre-commit").exists()


def test_the_owners_hooks_are_not_lent(make_repo, done_job):
    repo = make_repo(check_command="git config core.hooksPath || echo unset; false")
    job = done_job(repo, {"a": "a"})
    commit(repo.path, {"b": "b"})
    write(repo.path, {".git/hooks/pre-push": "true\n"})
    assert "\nunset\n" in refusal_of(check, job).detail
