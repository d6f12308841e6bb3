"""A landing is whole or absent, and deletes no file that git only stops tracking."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from ccbridge.core.actors import OWNER
from jobs import merging
from jobs.models import Status
from tests.support.checkouts import everything, merge, refusal_of, revert, script, tip
from tests.support.helpers import git, write

MEGABYTE = 1024 * 1024
ON_SMALL_DISK = "SMALL_DISK"


def leave_free(folder, free):
    disk = os.statvfs(folder)
    (folder / "filler").write_bytes(bytes(disk.f_bavail * disk.f_frsize - free))


@pytest.fixture
def small_disk(request, tmp_path):
    """Returns a folder on a tmpfs of 8 MB. Outside one, it runs the test again inside, and returns None."""
    if folder := os.environ.get(ON_SMALL_DISK):
        return Path(folder)
    if sys.platform != "linux":
        pytest.skip("Only Linux can mount a small disk without privileges.")
    mount = ["bwrap", "--dev-bind", "/", "/", "--size", str(8 * MEGABYTE), "--tmpfs", tmp_path]
    again = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", request.node.nodeid]
    environment = {**os.environ, ON_SMALL_DISK: str(tmp_path)}
    done = subprocess.run([*mount, *again], env=environment, capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout + done.stderr
    return None


def test_a_full_disk_moves_nothing(small_disk, make_repo, done_job):
    if not small_disk:
        return
    files = {"a.txt": "a", "m.txt": "m", ".gitattributes": "*.lfs filter=big\n"}
    repo = make_repo(files=files)
    repo.path = str(small_disk / "app")
    git(small_disk, "clone", "-q", make_repo("origin", files).path, repo.path)
    repo.save()

    def refused_until_there_is_room(action, free=MEGABYTE):
        before = everything(repo.path), sorted(Path(repo.path).iterdir())
        leave_free(small_disk, free)
        code = refusal_of(action).code
        assert (everything(repo.path), sorted(Path(repo.path).iterdir())) == before
        (small_disk / "filler").unlink()
        action()
        assert git(repo.path, "status", "--porcelain") == ""
        return code

    grows = done_job(repo, {"a.txt": "job", "m.txt": bytes(2 * MEGABYTE), "z/z.txt": "z"})
    assert refused_until_there_is_room(lambda: merge(grows)) == "disk_full"
    shrinks = merge(done_job(repo, {"m.txt": "small"}))
    assert refused_until_there_is_room(lambda: revert(shrinks)) == "disk_full"
    for free in (0, 40_000):
        note = {"repo": "app", "title": "Long", "text": f"{free}" * 10_000, "by": OWNER}
        refused_until_there_is_room(lambda note=note: merging.save_note(**note), free)

    # What a filter writes cannot be known beforehand.
    filtered = done_job(repo, {"a.txt": "again", "new/big.lfs": "pointer\n", "z/z.txt": "again"})
    git(repo.path, "config", "filter.big.smudge", f"cat >/dev/null; head -c {2 * MEGABYTE} /dev/zero")
    git(
        repo.path,
        "config",
        "filter.big.clean",
        f"test $(wc -c) = {2 * MEGABYTE} -o -e ../scratch && echo pointer",
    )
    refused_until_there_is_room(lambda: merge(filtered))


@pytest.mark.parametrize("options", ["", "-- mine.txt"])
def test_no_commit_comes_between_the_files_and_the_branch(make_repo, done_job, tmp_path, options):
    repo = make_repo(files={".gitattributes": "*.bin filter=slow\n", "mine.txt": "1"})
    job = done_job(repo, {"a.txt": "job", "z.bin": "job"})
    write(repo.path, {"mine.txt": "2"})
    index = tmp_path / "index"
    owner = f"git -c user.name=O -c user.email=o@example.com commit -q --allow-empty -m Mine {options}"
    smudge = f"cp .git/index {index}; GIT_INDEX_FILE={index} {owner} </dev/null >&2; cat"
    git(repo.path, "config", "filter.slow.smudge", script(tmp_path / "smudge", smudge))
    assert merge(job).merges.get().commit == tip(repo)
    assert (index.exists(), git(repo.path, "status", "--porcelain")) == (True, " M mine.txt")


@pytest.mark.parametrize("content", ["committed", "edited since"])
@pytest.mark.parametrize(
    ("name", "command"),
    [
        (".env", "git rm -q --cached .env && echo .env > .gitignore"),
        (".env", "git rm -q .env && echo .env > .gitignore"),
        ("設定/:a b", "git rm -qr --cached 設定 && echo /設定/ > .gitignore"),
        ("conf/key", "git mv conf/key conf/key.example && echo key > conf/.gitignore"),
    ],
)
def test_a_file_that_is_ignored_afterwards_stays(make_repo, done_job, as_job, name, command, content):
    repo = make_repo(files={name: "committed", "old.txt": "old"})
    job = done_job(repo)
    as_job(job, f"{command} && git rm -q old.txt && git add -A && git commit -qm Untrack")
    write(repo.path, {name: content})
    assert merge(job).status == Status.MERGED
    assert (Path(repo.path, name).read_text(), Path(repo.path, "old.txt").exists()) == (content, False)
    assert (git(repo.path, "status", "--porcelain"), git(repo.path, "ls-files", name)) == ("", "")
    if content == "committed":
        revert(job)
        assert git(repo.path, "status", "--porcelain", "--ignored") == ""
    else:
        assert refusal_of(revert, job).files == [name]
    assert Path(repo.path, name).read_text() == content


def test_a_file_that_the_job_only_untracked_stays(make_repo, done_job, as_job, tmp_path):
    repo = make_repo(files={".env": "secret"})
    job = done_job(repo)
    write(tmp_path, {"ignored": ".env\n"})
    git(repo.path, "config", "extensions.worktreeConfig", "true")
    git(job.workspace().path, "config", "--worktree", "core.excludesFile", tmp_path / "ignored")
    as_job(job, "git rm -q --cached .env && git commit -qm Untrack")
    merge(job)
    assert git(repo.path, "status", "--porcelain") == "?? .env"


def test_a_revert_leaves_a_file_that_is_ignored_again(make_repo, done_job):
    repo = make_repo(files={".gitignore": ".env\n"})
    job = merge(done_job(repo, {".gitignore": "", ".env": "secret"}))
    revert(job)
    assert git(repo.path, "status", "--porcelain", "--ignored") == "!! .env"
