"""A tick reads the present queue and memory files, and may replace the memory file by a rename."""

import sys
from pathlib import Path

import pytest

from jobs.models import Routine
from repos.policy import judge_command
from repos.settings import settings_of
from tests.repos.sandbox.support import attempt, cleaned, run
from tests.support.helpers import commit, write

IN_CHECKOUT = {"human_queue": "state/human-queue.md", "memory_file": "state/memory.md"}
COMMITTED = {
    "README.md": "",
    "state/human-queue.md": "Stale\n",
    "state/memory.md": "Stale\n",
    "state/x": "x\n",
}


@pytest.fixture
def start_tick(make_job, key):
    def start(repo, memory="one\ntwo\nthree\n"):
        settings = settings_of(repo)
        write(settings.memory_file.parent, {settings.memory_file.name: memory})
        write(settings.human_queue.parent, {settings.human_queue.name: "Present\n"})
        routine = Routine.objects.get_or_create(name="Daily", repo=repo)[0]
        job = make_job(repo, prepared=True, routine=routine, inputs=["README.md"])
        job.workspace().hand_out_files()
        return job

    return start


def end(job):
    (workspace := job.workspace()).take_back_files()
    return workspace.warnings


def allowed(job, command):
    verdict = judge_command(command, job.workspace().rules())
    assert verdict.kind == "allow", verdict
    return run(job, command)


@pytest.mark.parametrize(
    "places", [{}, IN_CHECKOUT, {"memory_file": "memory.md"}], ids=["data", "state", "top"]
)
@pytest.mark.parametrize("mode", ["worktree", "direct", "staged"])
def test_in_the_sandbox_the_memory_is_replaced_and_the_queue_is_not(make_repo, start_tick, mode, places):
    repo = make_repo(files=COMMITTED, mode=mode, sandbox=True, **places)
    job, (queue, rejected, memory) = start_tick(repo), settings_of(repo).bridge_files

    allowed(job, f"sed -i s/one/1/ {memory}")
    allowed(job, f"sed s/two/2/ {memory} > {memory}.tmp && mv {memory}.tmp {memory}")
    assert allowed(job, f"cat {queue}") == "Present"
    tries = [
        f"echo x >> {queue}",
        f"sed -i s/P/x/ {queue}",
        f"rm {queue}",
        f"mv {queue.parent} {queue.parent}2",
    ]
    assert not attempt(job, " || ".join(f"({each})" for each in tries)).ok
    attempt(job, f"echo x > {rejected}")

    assert end(job) == []
    assert (memory.read_text(), queue.read_text()) == ("1\n2\nthree\n", "Present\n")
    assert not rejected.exists() or rejected.read_text() == ""


def test_the_memorys_folder_opens_nothing_else(make_repo, start_tick):
    repo = make_repo(files=COMMITTED, sandbox=True, memory_file="memory.md")
    job = start_tick(repo)
    for command in (f"cat {repo.path}/state/x", f"echo x > {repo.path}/.git/config"):
        assert not attempt(job, command).ok
    attempt(job, f"echo x > {repo.path}/planted")
    end(job)
    assert not Path(repo.path, "planted").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="Only bubblewrap mounts a folder there")
def test_a_direct_tick_keeps_what_it_writes_beside_the_memory(make_repo, start_tick):
    repo = make_repo(files=COMMITTED, mode="direct", sandbox=True, **IN_CHECKOUT)
    job, state = start_tick(repo), Path(repo.path, "state")
    (state / "link").symlink_to("x")
    run(job, "cat state/link > state/new && echo y >> state/x")
    (state / "link").unlink()
    end(job)
    assert [(state / name).read_text() for name in ("new", "x")] == ["x\n", "x\ny\n"]
    assert not (state / "link").is_symlink()


@pytest.mark.parametrize("files", [COMMITTED, None], ids=["tracked", "untracked"])
def test_a_worktree_has_the_present_files_and_commits_none(make_repo, start_tick, sandboxed, files):
    repo = make_repo(files=files, sandbox=sandboxed, **IN_CHECKOUT)
    job = start_tick(repo)

    assert allowed(job, "cat state/human-queue.md state/memory.md") == "Present\none\ntwo\nthree"
    assert judge_command("sed -i s/P/x/ state/human-queue.md", job.workspace().rules()).kind == "never"
    allowed(job, "sed -i s/one/1/ state/memory.md && echo a > a && git add -A && git commit -qam Work")
    run(job, "echo b >> a && git stash -q && git reset -q --hard && git stash drop")
    assert job.workspace().uncommitted() == []
    job.workspace().hand_out_files()  # The runner crashed, and another carries on.
    assert run(job, "head -1 state/memory.md") == "1"

    assert end(job) == []
    assert settings_of(repo).memory_file.read_text() == "1\ntwo\nthree\n"
    assert [change.path for change in job.workspace().changes()] == ["a"]
    assert run(job, "git status --short --ignored") == ""


def test_a_tick_that_changed_nothing_else_can_be_cleaned_up(make_repo, start_tick):
    end(job := start_tick(make_repo(files=COMMITTED, **IN_CHECKOUT)))
    assert cleaned(job) == []


def test_a_later_run_can_merge_a_base_that_has_changed_the_files(make_repo, start_tick):
    repo = make_repo(files=COMMITTED, **IN_CHECKOUT)
    end(job := start_tick(repo))
    commit(Path(repo.path), {"state/memory.md": "Committed\n", "state/human-queue.md": "Committed\n"})
    write(Path(repo.path), {"state/memory.md": "Newest\n"})
    job.workspace().hand_out_files()

    assert judge_command("echo x > state/memory.md", job.workspace().rules()).kind == "never"
    run(job, "git merge main")
    end(job)
    assert settings_of(repo).memory_file.read_text() == "Newest\n"


def test_what_the_owner_writes_meanwhile_is_kept_too(make_repo, start_tick):
    repo = make_repo(**IN_CHECKOUT)
    job, memory = start_tick(repo), settings_of(repo).memory_file
    run(job, "echo tick >> state/memory.md")
    memory.write_text("two\nthree\nowner\n")
    assert end(job) == []
    assert memory.read_text() == "two\nthree\nowner\ntick\n"


def test_no_link_is_followed_and_a_memory_that_cannot_be_saved_is_kept(make_repo, start_tick, tmp_path):
    write(tmp_path, {"decoy/memory.md": "decoy"})
    repo = make_repo(**IN_CHECKOUT)
    job, memory = start_tick(repo), settings_of(repo).memory_file
    run(job, f"ln -sf {tmp_path}/decoy/memory.md state/memory.md")
    assert end(job) == [] and memory.read_text() == "one\ntwo\nthree\n"

    job.workspace().hand_out_files()
    run(job, "echo new > state/memory.md")
    memory.unlink()
    memory.symlink_to(tmp_path / "decoy/memory.md")
    [warning] = end(job)
    kept = job.workspace().context.unsaved_memory
    assert str(kept) in warning and (kept.read_text(), memory.read_text()) == ("new\n", "decoy")
