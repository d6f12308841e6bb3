"""Landings that meet the owner's own git, or an editor's, at work in the checkout."""

import os
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ccbridge.core.actors import OWNER
from jobs import merging
from jobs.models import Status
from repos.git import contention
from repos.git.command import Git
from tests.support.checkouts import merge, refusal_of, revert, script, tip
from tests.support.helpers import eventually, git, write


@pytest.fixture
def lock_during(monkeypatch):
    """Holds a lock file while each of the commands runs, once each and in order. Returns those still due."""

    def arrange(repo, name, commands):
        due, command, file = list(commands), Git.command, shlex.quote(f"{repo.path}/.git/{name}")
        holder = ["sh", "-c", f': >{file}; "$@"; code=$?; rm {file}; exit $code', "sh"]

        def with_lock(self, *arguments, **options):
            line = command(self, *arguments, **options)
            is_due = due and self.path == Path(repo.path) and due[0](arguments)
            return [*holder, *line] if is_due and due.pop(0) else line

        monkeypatch.setattr(Git, "command", with_lock)
        return due

    return arrange


def refresh(words):
    return "--refresh" in words


def dry_run(words):
    return "--dry-run" in words


def update(words):
    return "-u" in words and not dry_run(words)


def untrack(words):
    return "--index-info" in words


def reset(words):
    return words[0] == "reset"


def move(words):
    return words[:3] == ("update-ref", "-m", "cc-bridge")


@pytest.mark.parametrize(
    ("name", "commands"),
    [
        ("index.lock", [refresh]),
        ("index.lock", [dry_run, dry_run]),
        ("index.lock", [update]),
        ("index.lock", [update, reset]),
        ("HEAD.lock", [move]),
        ("refs/heads/main.lock", [move, move]),
    ],
)
def test_a_merge_outlasts_a_passing_lock(make_repo, done_job, lock_during, name, commands):
    repo = make_repo(files={"a.txt": "a", "mine.txt": "1"})
    job = done_job(repo, {"a.txt": "job", "new/b.txt": "job"})
    write(repo.path, {"mine.txt": "2"})
    os.utime(Path(repo.path, "a.txt"), (1, 1))  # Only a refresh of the index shows that it is unchanged.
    due = lock_during(repo, name, commands)
    assert (merge(job).status, due) == (Status.MERGED, [])
    assert git(repo.path, "status", "--porcelain") == " M mine.txt"
    assert Path(repo.path, "a.txt").read_text() == "job"


def test_a_lock_between_the_files_and_the_index_is_outlasted(make_repo, done_job, as_job, lock_during):
    repo = make_repo(files={"a.txt": "a", ".env": "secret"})
    job = done_job(repo, {"a.txt": "job", ".gitignore": ".env\n"})
    as_job(job, "git rm -q --cached .env && git commit -qm Untrack")
    seen = []

    def after_update(words):
        seen.append(update(words))
        return any(seen) and untrack(words)

    due = lock_during(repo, "index.lock", [after_update, reset, reset, reset])
    assert (merge(job).status, due) == (Status.MERGED, [])
    assert git(repo.path, "status", "--porcelain", "--ignored") == "!! .env"


@pytest.mark.parametrize("checked_out", [True, False])
def test_a_revert_and_a_note_outlast_one_too(make_repo, done_job, lock_during, checked_out):
    repo = make_repo(base_branch="main")
    job = merge(done_job(repo, {"a.txt": "job"}))
    if not checked_out:
        git(repo.path, "switch", "-qc", "side")
    due = lock_during(repo, "refs/heads/main.lock", [move])
    revert(job)
    due.append(move)
    note = merging.save_note(repo="app", title="Plan", text="Text", by=OWNER)
    assert (due, set(git(repo.path, "ls-tree", "-r", "--name-only", "main").split())) == (
        [],
        {"README.md", note.path},
    )


def test_the_owners_slow_commit_goes_first(make_repo, done_job, tmp_path, monkeypatch):
    repo = make_repo(files={"mine.txt": "1"})
    job, gate = done_job(repo, {"a.txt": "job"}), tmp_path / "gate"
    os.mkfifo(gate)
    script(Path(repo.path, ".git/hooks/pre-commit"), f"cat {gate}")
    write(repo.path, {"mine.txt": "2"})
    wait = contention._wait_for_release
    monkeypatch.setattr(contention, "_wait_for_release", lambda *given: (gate.write_text(""), wait(*given)))
    with ThreadPoolExecutor() as pool:
        committing = pool.submit(git, repo.path, "commit", "-qam", "Mine")
        eventually(Path(repo.path, ".git/index.lock").exists)
        try:
            assert refusal_of(merge, job).code == "head_changed"
        finally:
            subprocess.run(["sh", "-c", f": <>{gate}"], check=True)
        committing.result()
    assert git(repo.path, "log", "-1", "--format=%s") == "Mine"
    assert merge(job).merges.get().commit == tip(repo)
    assert git(repo.path, "status", "--porcelain") == ""
