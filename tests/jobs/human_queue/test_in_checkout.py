"""Tests queue and memory files that lie in the checkout."""

import shutil
from pathlib import Path

import pytest

from ccbridge.core.actors import OWNER
from jobs.human_queue import queue_file_problem, sync_queue_files
from jobs.merging import merge_job
from jobs.models import Routine
from repos.policy import judge_command, judge_tool
from repos.settings import settings_of
from tests.support.helpers import commit

IN_CHECKOUT = {"human_queue": "state/human-queue.md", "memory_file": "state/memory.md"}
TRACKED = {"a.txt": "a\n", "state/human-queue.md": "# Queue\n", "state/memory.md": "Old\n"}


def write_all_three(queue):
    assert queue.ask().accepted and not queue.ask().accepted
    settings_of(queue.repo).memory_file.write_text("New\n")


@pytest.mark.parametrize("files", [None, TRACKED])
def test_they_are_not_a_direct_jobs_uncommitted_work(make_queue, make_job, files):
    queue = make_queue(mode="direct", files=files, **IN_CHECKOUT)
    job = make_job(queue.repo, prepared=True)

    write_all_three(queue)
    Path(queue.repo.path, "state/other.md").touch()

    assert job.workspace().uncommitted() == ["state/other.md"]


@pytest.mark.parametrize("files", [None, TRACKED])
def test_they_do_not_block_a_merge(make_queue, make_job, files):
    queue = make_queue(files=files, **IN_CHECKOUT)
    job = make_job(queue.repo, prepared=True, status="done")
    commit(job.workspace().path, {"state/other.md": "Work\n"})
    write_all_three(queue)
    before = queue.text

    assert merge_job(job_id=job.pk, by=OWNER).status == "merged"
    assert queue.text == before


@pytest.mark.parametrize("locations", [{}, IN_CHECKOUT])
@pytest.mark.parametrize("mode", ["worktree", "direct", "staged"])
def test_a_tick_may_write_its_memory_and_only_read_the_queue(make_repo, make_job, mode, locations):
    repo = make_repo(mode=mode, **locations)
    routine = Routine.objects.create(name="Daily", repo=repo)
    rules = make_job(repo, routine=routine).workspace().rules()
    queue, rejected, memory = map(str, settings_of(repo).bridge_files)

    assert judge_tool("Write", {"file_path": memory}, rules).kind == "allow"
    assert judge_command(f"echo x > {memory}", rules).kind == "allow"
    for path in (queue, rejected):
        assert judge_tool("Read", {"file_path": path}, rules).kind == "allow"
        assert judge_tool("Edit", {"file_path": path}, rules).kind == "never"
        assert judge_command(f"echo x >> {path}", rules).kind == "never"


def test_a_worktrees_copies_are_read_only_too(make_repo, make_job):
    repo = make_repo(files=TRACKED, **IN_CHECKOUT)
    routine = Routine.objects.create(name="Daily", repo=repo)
    rules = make_job(repo, prepared=True, routine=routine).workspace().rules()

    for name in ("human-queue.md", "human-requests-rejected.md", "memory.md"):
        assert judge_command(f"echo x > state/{name}", rules).kind == "never"
    assert judge_command("echo x > state/other.md && git add -A && git merge main", rules).kind == "allow"


@pytest.mark.parametrize("link", ["state", "state/human-queue.md"])
def test_a_link_in_the_checkout_is_not_followed(make_queue, tmp_path, link):
    queue, decoy = make_queue(**IN_CHECKOUT), tmp_path / "decoy" / "state" / "human-queue.md"
    decoy.parent.mkdir(parents=True)
    decoy.write_text("## [ ] decoy: Elsewhere\n")
    Path(queue.repo.path, link).parent.mkdir(exist_ok=True)
    Path(queue.repo.path, link).symlink_to(tmp_path / "decoy" / link)

    queue.ask()
    queue.ask()

    assert queue.states() == [("sign", "open", "")] and "not a link" in queue_file_problem(queue.repo)
    assert [file.read_text() for file in decoy.parent.iterdir()] == ["## [ ] decoy: Elsewhere\n"]


def test_a_checkout_that_has_gone_is_not_made_again(make_queue):
    queue = make_queue(**IN_CHECKOUT)
    shutil.rmtree(queue.repo.path)

    assert queue.ask().accepted and not Path(queue.repo.path).exists()
    Path(queue.repo.path).mkdir()
    sync_queue_files()
    assert "[ ] sign" in queue.text
