import io
import os
import shutil
import threading
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from artifacts.collection import collect_artifacts, record_artifacts
from ccbridge.core import locks
from ccbridge.core.actors import BRIDGE, OWNER
from ccbridge.core.paths import run_file
from jobs.lifecycle import get_job
from jobs.models import Decision, Job, Run, Status
from jobs.services.deletion import delete_job, delete_repo
from jobs.services.replies import reply
from repos.models import Repo
from tests.support.checkouts import everything, files_of, merge, refusal_of
from tests.support.helpers import commit, git, init_checkout, write

IGNORES = {".gitignore": "*.wav\n.env\ndeps/\n__pycache__/\n"}


def cleanup(*arguments):
    call_command("cleanup", *(arguments or ("--days", "0")), stdout=(output := io.StringIO()))
    return output.getvalue()


def list_artifact(job, name):
    record_artifacts(Run.objects.create(job=job, number=1), collect_artifacts(job.workspace(), [name]))
    return job.artifacts.get()


def test_r5_an_artifact_still_plays_and_unmerged_work_is_whole(make_repo, done_job):
    repo = make_repo(files=IGNORES)
    listed, plain = merge(done_job(repo, {"a.txt": "1"})), merge(done_job(repo, {"b.txt": "2"}))
    write(listed.workspace().path, {"out/mix.wav": "RIFF"})
    artifact = list_artifact(listed, "out/mix.wav")
    unmerged, dirty = done_job(repo, {"c.txt": "3"}, status=Status.CANCELLED), done_job(repo)
    write(dirty.workspace().path, {"draft.txt": "x"})
    before = [files_of(job.workspace().path) for job in (listed, unmerged, dirty)]
    output = cleanup()
    assert [files_of(job.workspace().path) for job in (listed, unmerged, dirty)] == before
    with artifact.open() as file:
        assert file.read() == b"RIFF"
    assert f"Job {plain.pk}: removed" in output
    assert str(plain.workspace().path) not in git(repo.path, "worktree", "list")
    for reason in ("git does not hold: out/mix.wav", "not merged", "uncommitted files: draft.txt"):
        assert reason in output


def test_an_artifact_too_large_to_copy_keeps_its_folder(make_repo, done_job):
    job = merge(done_job(make_repo(), {"film.mp4": "tracked"}))
    artifact = list_artifact(job, "film.mp4")
    shutil.rmtree(artifact.preview_path.parent)
    assert "no other copy: film.mp4" in cleanup()
    assert artifact.current_problem() is None


def test_what_setup_made_goes_and_a_reply_brings_the_folder_back(make_repo, done_job):
    repo = make_repo(
        files=IGNORES, setup="mkdir deps && echo x > deps/a && chmod a-w deps", copy_files=[".env"]
    )
    write(repo.path, {".env": "1"})
    job = merge(done_job(repo, {"a.txt": "1"}))
    folder = job.workspace().path
    write(folder, {"__pycache__/a.pyc": "x"})
    before = everything(repo.path)
    assert ("would remove" in cleanup("--days", "0", "--dry-run"), folder.exists()) == (True, True)
    assert ("removed" in cleanup(), folder.exists(), everything(repo.path)) == (True, False, before)
    assert [change.path for change in job.workspace().changes()] == ["a.txt"]
    job.workspace().prepare(job.remember)
    assert {".env", "a.txt", "deps/a"} <= set(files_of(folder))


def test_only_finished_jobs_of_that_age_are_looked_at(make_repo, done_job):
    repo = make_repo()
    others = [done_job(repo, status=status) for status in ("queued", "running", "waiting_decision")]
    others.append(done_job(repo, mode="direct"))
    old = done_job(repo)
    Job.objects.update(status_at=timezone.now() - timedelta(days=20))
    others.append(done_job(repo))
    assert "Nothing to remove" in cleanup("--days", "21")
    cleanup("--days", "19")
    assert [job.workspace().path.exists() for job in (old, *others)] == [False, *[True] * 5]
    for days in ("-1", "nan", "1e9"):
        with pytest.raises(CommandError, match="number of days"):
            cleanup(f"--days={days}")


def test_g5_a_submodule_goes_unless_the_job_committed_in_it(make_repo, done_job, as_job, tmp_path):
    repo = make_repo()
    library = init_checkout(tmp_path / "library")
    git(repo.path, "-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
    git(repo.path, "commit", "-qm", "Add the library")
    plain, changed = merge(done_job(repo, {"a.txt": "1"})), done_job(repo)
    as_job(changed, "git -C lib commit -q --allow-empty -m Inner && git commit -qam Outer")
    merge(changed)
    assert "commits in submodules: lib" in cleanup()
    assert [job.workspace().path.exists() for job in (plain, changed)] == [False, True]
    assert Path(repo.path, "lib/README.md").exists()


def test_a_folder_that_git_cannot_vouch_for_is_kept(make_repo, done_job, tmp_path):
    repo = make_repo()
    detached = done_job(repo)
    git(detached.workspace().path, "switch", "--detach")
    commit(detached.workspace().path, {"stray.txt": "x"})
    assert "not on cc-bridge/" in cleanup()
    Path(repo.path).rename(tmp_path / "moved")
    assert ("could not be checked" in cleanup(), detached.workspace().path.exists()) == (True, True)


def test_a_lingering_runner_is_asked_to_leave_first(make_repo, done_job):
    job = done_job(make_repo())
    name, seen = f"job-{job.pk}", []
    os.mkfifo(run_file(f"{name}.pipe"))
    pipe, lock = os.open(run_file(f"{name}.pipe"), os.O_RDWR), locks.try_lock(name)
    folder = job.workspace().path

    def linger():
        with lock, os.fdopen(pipe, "rb", buffering=0) as bell:
            bell.read(1)
            seen.extend([run_file(f"{name}.leave").exists(), folder.exists()])

    threading.Thread(target=linger, daemon=True).start()
    cleanup()
    assert (seen, folder.exists(), run_file(f"{name}.leave").exists()) == ([True, True], False, False)


def test_a_job_that_is_taken_up_meanwhile_keeps_its_folder(make_repo, done_job, monkeypatch):
    job = done_job(make_repo())
    monkeypatch.setattr("jobs.wakeups.notify_runner", lambda pk: reply(job_id=job.pk, text="More", by=OWNER))
    assert ("taken up again" in cleanup(), job.workspace().path.exists()) == (True, True)


def test_deleting_a_repo_spares_the_checkout_and_unmerged_work(make_repo, done_job):
    repo = make_repo(files=IGNORES)
    merged, unmerged = merge(done_job(repo, {"a.txt": "1"})), done_job(repo, {"b.txt": "2"})
    direct = done_job(repo, {"c.txt": "3"}, mode="direct")
    write(repo.path, {"take.wav": "RIFF"})
    folders = [job.workspace().context.folder for job in (merged, unmerged, direct)]
    before = everything(repo.path)
    (kept,) = delete_repo(repo_id=repo.pk, by=OWNER)
    assert (kept.folder, kept.reasons) == (folders[1], ["commits that are not merged"])
    assert ([folder.exists() for folder in folders], everything(repo.path)) == ([False, True, False], before)
    assert (Repo.objects.exists(), Job.objects.exists()) == (False, False)


def test_deleting_a_staged_job_spares_what_it_made(make_repo, done_job):
    job = done_job(make_repo(mode="staged"), inputs=["README.md"])
    write(job.workspace().path, {"out/result.txt": "x"})
    Decision.objects.create(repo=job.repo, job=job, kind="question", title="Which?")
    (kept,) = delete_job(job_id=job.pk, by=OWNER)
    assert Decision.objects.get().status == "closed"
    assert (kept.folder / "work/out/result.txt").exists()


def test_nothing_is_deleted_from_under_a_job_at_work(make_repo, make_job):
    repo = make_repo()
    failed, queued = make_job(repo, status=Status.FAILED), make_job(repo)
    assert refusal_of(delete_repo, repo_id=repo.pk, by=OWNER).code == "not_at_rest"
    assert refusal_of(delete_job, job_id=failed.pk, by=BRIDGE).status == 403
    queued.depends_on.add(failed)
    assert refusal_of(delete_job, job_id=failed.pk, by=OWNER).code == "depended_on"
    assert get_job(failed.pk).status == Status.FAILED


def test_staged_inputs_go_and_the_output_stays(make_repo, done_job):
    job = done_job(make_repo(mode="staged"), inputs=["README.md"])
    write(job.workspace().path, {"out/result.txt": "x"})
    cleanup()
    assert sorted(files_of(job.workspace().path)) == ["manifest.json", "out/result.txt"]
    assert Path(job.repo.path, "README.md").exists()


def test_a_squashed_job_loses_its_folder_and_keeps_its_branch(make_repo, done_job):
    job = done_job(repo := make_repo(), {"a.txt": "1"})
    head = job.workspace().head()
    commit(repo.path, {"b.txt": "2", "a.txt": "1"})
    job.merges.create(head=head, commit=git(repo.path, "rev-parse", "HEAD"), reverted_by_commit="undone")
    assert "not merged" in cleanup()
    job.merges.update(reverted_by_commit="")
    assert ("removed" in cleanup(), job.workspace().path.exists()) == (True, False)
    assert job.workspace().head() == head
