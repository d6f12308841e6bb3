"""Changes made while something beside the job's own calls may be writing."""

import os
import subprocess
from types import SimpleNamespace

import pytest

from ccbridge.core import processes
from ccbridge.core.actors import OWNER
from jobs.merging import revert_job
from jobs.runner.background import BackgroundCommands
from jobs.runner.claude import Backgrounded
from tests.support.helpers import write
from tests.support.runs import PlayedRun, changes, next_tick, restore


def background_of(run, mark="unused"):
    claude = SimpleNamespace(processes=set(), last_result_at=0)
    log = SimpleNamespace(calls=run.calls, mask=str, run=SimpleNamespace(pk=0))
    return BackgroundCommands(claude, log, mark)


def test_what_changes_beside_a_background_command_is_uncertain(job, checkout):
    with PlayedRun(job) as run:
        commands = background_of(run)
        commands.begin(Backgrounded(task_id="server", command="serve", output=""))
        write(checkout, {"saved.txt": "whose?", "moved.txt": "whose?", ".env": "whose?"})
        (checkout / "takes/1.wav").unlink()
        run.shell("echo job > mine.txt; chmod +x moved.txt")
        commands.note_message("task_notification", {"task_id": "server", "status": "completed"})
        next_tick()
        write(checkout, {"later.txt": "owner"})
        assert run.workspace.left_to_commit() == ["mine.txt"]
        removals = [run.verdict(f"rm {name}.txt") for name in ("mine", "saved", "moved")]
        assert removals == ["allow", "unlisted", "unlisted"]
        assert [run.verdict(f"git add {name}.txt") for name in ("saved", "later")] == ["allow", "never"]
    assert changes(job) == {"mine.txt": "created", ".env": "modified", "takes/1.wav": "deleted"}
    revert_job(job_id=job.pk, restore_files=True, by=OWNER)
    texts = [(checkout / name).read_text() for name in ("saved.txt", ".env", "takes/1.wav")]
    assert texts == ["whose?", "SECRET=1\n", "take one"]


def test_an_overwrite_by_a_process_that_a_call_left_running_is_listed(job, checkout, tmp_path):
    environment = {"PATH": os.defpath, processes.MARK: str(tmp_path)}
    command = ["sh", "-c", "echo; read go; echo late > .env"]
    with PlayedRun(job) as run:
        commands = background_of(run, str(tmp_path))
        with run.call():
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            child = subprocess.Popen(command, cwd=checkout, env=environment, start_new_session=True, **pipes)
            child.stdout.readline()
            commands.note_detached()
        child.communicate(b"\n")
        with run.call():
            commands.note_detached()
        write(checkout, {"draft.txt": "owner"})
    assert changes(job) == {".env": "modified"}
    restore(job, ".env")
    assert (checkout / ".env").read_text() == "SECRET=1\n"


@pytest.mark.parametrize("is_same_repo", [True, False])
def test_a_file_made_while_two_jobs_calls_ran_is_neithers(make_repo, make_job, tmp_path, is_same_repo):
    shared = tmp_path / "audio"
    shared.mkdir()
    repo = make_repo("one", mode="worktree", extra_paths=[str(shared)])
    second = repo if is_same_repo else make_repo("two", mode="worktree", extra_paths=[str(shared)])
    job, other = make_job(repo, status="done"), make_job(second, status="done")
    with PlayedRun(job) as run:
        with run.call(), PlayedRun(other) as beside:
            beside.shell(f"echo other > {shared}/theirs.wav")
            assert beside.verdict(f"rm {shared}/theirs.wav") == "unlisted"
        run.shell(f"echo job > {shared}/mine.wav")
        assert [run.verdict(f"rm {shared}/{name}.wav") for name in ("mine", "theirs")] == [
            "allow",
            "unlisted",
        ]
    assert changes(job) == {f"{shared}/mine.wav": "created"}


def test_another_jobs_call_casts_no_doubt_where_it_cannot_write(make_repo, make_job, tmp_path):
    (shared := tmp_path / "audio").mkdir()
    repos = [make_repo(name, mode="direct", extra_paths=[str(shared)]) for name in ("one", "two")]
    job, other = (make_job(repo, status="done") for repo in repos)
    with PlayedRun(other) as beside, beside.call(), PlayedRun(job) as run:
        run.shell("echo job > mine.txt")
        assert run.verdict("rm mine.txt") == "allow"
