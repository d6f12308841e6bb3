"""These tests check what the kernel enforces, with no command policy. Every secret here is a decoy."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from ccbridge.core import processes
from ccbridge.core.actors import OWNER
from ccbridge.core.errors import Refusal
from jobs.merging import revert_job
from jobs.services.cleanup import clean_up
from jobs.services.deletion import delete_job
from tests.repos.sandbox.support import attempt, commits, contents, end_run, merge, run, start_run
from tests.support.helpers import eventually, git, write

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="Only bubblewrap promises this")


def succeeding(job, commands):
    """Returns those of `commands` that succeed for the job."""
    script = "\n".join(f"( {each} ) >/dev/null 2>&1 && echo {number}" for number, each in enumerate(commands))
    return [commands[int(number)] for number in run(job, f"{script}\ntrue").split()]


@pytest.mark.parametrize("mode", ["worktree", "direct", "staged"])
def test_keys_bridge_data_and_other_jobs_cannot_be_read(repo, make_job, home, data_dir, sandboxed, mode):
    other = make_job(repo, prepared=True, mode="staged", inputs=["README.md"])
    write(home, dict.fromkeys([".ssh/id_decoy", ".aws/credentials", ".claude/.credentials.json"], "decoy"))
    write(data_dir, dict.fromkeys(["db.sqlite3", "secret_key"], "decoy"))
    decoys = [*(home / name for name in contents(home)), other.workspace().path / "in/README.md"]
    decoys += [data_dir / name for name in ("db.sqlite3", "secret_key", "claude.env")]
    job = make_job(repo, prepared=True, mode=mode, sandboxed=sandboxed, inputs=["README.md"])
    reads = [f"cat {decoy}" for decoy in decoys]
    reads.append(f"ln -s {decoys[0]} {job.workspace().context.scratch}/link && cat $_")
    assert succeeding(job, reads) == ([] if sandboxed else reads)


@pytest.mark.parametrize("mode", ["worktree", "direct"])
def test_only_the_workspace_and_extra_paths_can_be_written(make_repo, key, make_job, home, sandboxed, mode):
    write(home, {"audio/take.wav": "original", "audio/out/.keep": "", "tools/run": "", ".profile": "mine"})
    listed = {"read_only_paths": ["~/audio"], "extra_paths": ["~/audio/out"]}
    repo = make_repo(
        mode=mode, sandbox=sandboxed, sandbox_read=["~/tools"], sandbox_write=["~/cache"], **listed
    )
    job = make_job(repo, prepared=True)
    context = job.workspace().context
    granted = ["touch new", "cat ~/audio/take.wav ~/tools/run", "touch ~/audio/out/mix.wav"]
    granted += ["mkdir -p ~/cache/x", f"touch {context.scratch}/x", "mktemp"]
    closed = [
        "echo x > ~/audio/take.wav",
        "chmod 600 ~/audio/take.wav",
        "touch ~/audio/new",
        "touch ~/tools/run",
    ]
    closed += [
        "ln ~/audio/take.wav ~/audio/out/same",
        f"grep mine {home}/.profile",
        f"touch {context.folder}/x",
    ]
    closed += ["mv ~/audio/out ~/audio/moved"]
    assert succeeding(job, granted + closed) == (granted if sandboxed else granted + closed)
    assert ((home / "audio/take.wav").read_text() == "original") is sandboxed
    assert (home / "cache/x").is_dir()
    attempt(job, f"echo x > {home}/.profile")
    assert ((home / ".profile").read_text() == "mine") is sandboxed


def test_the_human_queue_in_the_checkout_cannot_be_ticked(make_repo, key, make_job, sandboxed):
    queue = "state/human-queue.md"
    repo = make_repo(files={queue: "## [ ] a: A\n"}, mode="direct", sandbox=sandboxed, human_queue=queue)
    job = make_job(repo, prepared=True)
    ticks = [f"echo x >> {queue}", f"echo x > new && mv new {queue}", "mv state moved"]
    assert succeeding(job, [f"cat {queue}", *ticks]) == [f"cat {queue}", *([] if sandboxed else ticks)]


@on_linux
def test_a_secret_of_the_services_is_in_no_process_the_job_can_see(repo, make_job, settings, sandboxed):
    secret = {"SERVICE_SECRET": "decoy-in-the-environment"}
    settings.SERVICE_ENVIRONMENT.update(secret)
    job = make_job(repo, prepared=True, sandboxed=sandboxed)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"PATH": os.defpath, **secret}) as service:
        own = run(job, "env; cat /proc/1/environ" if sandboxed else "env")
        neighbours = attempt(job, f"cat /proc/{service.pid}/environ").output
    assert "HOME=" in own and "decoy" not in own
    assert ("decoy" in neighbours) is not sandboxed


@pytest.mark.parametrize("mode", ["worktree", pytest.param("direct", marks=on_linux)])
def test_a_job_commits_yet_cannot_change_the_owners_repository(repo, checkout, make_job, sandboxed, mode):
    job = make_job(repo, prepared=True, mode=mode, sandboxed=sandboxed)
    real, before = checkout / ".git", contents(checkout / ".git")
    run(job, "echo work > new.txt && git add -A && git commit -qm Work && git tag mine && git gc -q")
    writes = [
        "git config core.pager planted",
        f"echo x > {real}/hooks/post-merge",
        f"touch {real}/packed-refs",
    ]
    writes += [
        "git branch other",
        f"touch {real}/objects/x",
        f"touch {job.workspace().context.folder}/lent/objects/x",
    ]
    succeeding(job, writes)
    changed = {name for name, _digest in contents(real).items() - before.items()}
    assert changed == set() if sandboxed else changed >= {"config", "hooks/post-merge", "objects/x"}


PLANTS = {
    "config": "git config core.fsmonitor {script}; git config filter.x.clean {script}; {use_filter}",
    "hooks": "git config core.hooksPath h; mkdir h; cp {script} h/post-merge; git add h; {commit}",
    "commondir": (
        'common=$(git rev-parse --git-common-dir); cp -R "$common" {scratch}/git;'
        " git config -f {scratch}/git/config filter.x.clean {script};"
        ' echo {scratch}/git > "$(git rev-parse --git-dir)/commondir"; {use_filter}'
    ),
    "nested repo": (
        "git init -q inner && cd inner && echo a > README.md && git add . && {use_filter}"
        " && git config filter.x.clean {script} && cd .. && git add inner && {commit}"
    ),
}


@pytest.mark.parametrize("mode", ["worktree", "direct"])
@pytest.mark.parametrize("plant", PLANTS)
def test_nothing_planted_runs_outside_when_we_look_merge_or_clean_up(repo, make_job, home, mode, plant):
    job = make_job(repo, prepared=True, mode=mode)
    workspace, mark = job.workspace(), home / "ran-outside"
    script = workspace.context.scratch / "planted"
    script.write_text(f'#!/bin/sh\ntouch {mark} 2>/dev/null\n[ -n "$1" ] || cat\n')
    script.chmod(0o755)
    steps = {
        "commit": "git commit -qm Plant",
        "use_filter": "echo '* filter=x' > .gitattributes && git add .gitattributes"
        " && git commit -qm Filter && touch -t 200101010000 README.md",
    }
    commits(job, "work.txt")
    attempt(job, PLANTS[plant].format(script=script, scratch=workspace.context.scratch, **steps))

    assert workspace.head() and workspace.commits() and list(map(workspace.patch, workspace.changes()))
    workspace.uncommitted(), workspace.reset_hint()
    end_run(job)
    start_run(job)
    if mode == "worktree":
        merge(job)
        clean_up(days=0, dry_run=True, by=OWNER)
    assert not mark.exists()

    # The control: the plant is live, and plain git in the job's git folder runs it.
    private = workspace.context.folder / "git"
    if mode == "direct" and plant != "nested repo" and not private.exists():
        return  # On macOS it could not even be planted.
    plain = ["--no-optional-locks", *(["--git-dir", private, "--work-tree", "."] if private.exists() else [])]
    trigger = ["hook", "run", "post-merge", "--", "0"] if plant == "hooks" else ["status"]
    git(workspace.path, *plain, *trigger)
    assert mark.exists()
    mark.unlink()

    end_run(job)
    revert_job(job_id=job.pk, by=OWNER)
    delete_job(job_id=job.pk, by=OWNER)
    assert not mark.exists()


def test_a_granted_path_that_a_job_has_swapped_for_a_link_is_refused(
    make_repo, key, make_job, home, sandboxed
):
    write(home, {"private/diary": "decoy"})
    job = make_job(make_repo(mode="direct", sandbox=sandboxed, read_only_paths=["stems"]), prepared=True)
    run(job, "ln -s ~/private stems")
    if sandboxed:
        with pytest.raises(Refusal, match="a link that a job could have made") as caught:
            start_run(job)
        assert caught.value.code == "sandbox"
    else:
        assert run(job, "cat stems/diary") == "decoy"


@on_linux
def test_a_detached_child_dies_with_its_command(repo, make_job, sandboxed):
    job = make_job(repo, prepared=True, sandboxed=sandboxed)
    try:
        run(job, "mkfifo up; setsid sh -c 'echo > up; exec sleep 600' >/dev/null 2>&1 & cat up")
        assert eventually(lambda: not processes.marked(job.key)) if sandboxed else processes.marked(job.key)
    finally:
        processes.end_marked(job.key)


def test_a_staged_job_cannot_see_the_repo_or_change_its_inputs(repo, checkout, make_job, sandboxed):
    job = make_job(repo, prepared=True, mode="staged", sandboxed=sandboxed, inputs=["README.md"])
    granted = ["cat manifest.json in/README.md > out/copy"]
    closed = [f"cat {checkout}/README.md", "chmod +w in/README.md && echo x > in/README.md"]
    closed += ["rm -f manifest.json", "mv in old", "mv out moved"]
    assert succeeding(job, granted + closed) == (granted if sandboxed else granted + closed)


def test_setup_runs_inside(make_repo, key, make_job, home, sandboxed):
    write(home, {".ssh/id_decoy": "decoy"})
    job = make_job(make_repo(sandbox=sandboxed, setup="cat ~/.ssh/id_decoy > seen; true"), prepared=True)
    assert (job.workspace().path / "seen").read_text() == ("" if sandboxed else "decoy")


def test_a_listed_folder_around_the_checkout_does_not_open_its_git(make_repo, key, make_job, tmp_path):
    repo = make_repo(sandbox=True, extra_paths=[str(tmp_path)])
    job, real = make_job(repo, prepared=True), shlex.quote(f"{repo.path}/.git")
    closed = [
        f"echo x >> {real}/config",
        f"touch {real}/objects/x",
        f"mv {real} {real}2",
        f"mv {repo.path} {tmp_path}/b",
    ]
    assert succeeding(job, [f"touch {repo.path}/render.wav", *closed]) == [f"touch {repo.path}/render.wav"]
    assert Path(repo.path, "render.wav").exists()
