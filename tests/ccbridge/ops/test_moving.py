"""Jobs go on after a backup is restored under another path."""

import shutil
from pathlib import Path

import pytest

from ccbridge.core.actors import OWNER
from jobs.lifecycle import get_job
from jobs.models import Status
from jobs.services.files import restore_artifact
from repos.models import Repo
from tests.jobs.services.test_cleanup import list_artifact
from tests.support.checkouts import everything, merge
from tests.support.commands import run
from tests.support.helpers import git, init_checkout, write

pytestmark = pytest.mark.django_db(transaction=True)
TRANSFERS = {"moved": Path.rename, "copied": lambda old, new: shutil.copytree(old, new, symlinks=True)}


@pytest.fixture
def move(settings, data_dir, tmp_path):
    """Backs up, carries the data folder and the checkout over as told, and restores."""
    write(data_dir, {"secret_key": "key", "claude.env": "ANTHROPIC_API_KEY=dummy\n"})

    def carry(job, data, checkout):
        run("backup", file := tmp_path / "backup.tar.gz")
        (new := tmp_path / "new" / "home").mkdir(parents=True)
        if data in TRANSFERS:
            TRANSFERS[data](data_dir, new / "data")
        elif data == "lost":
            shutil.rmtree(data_dir)
        settings.DATA_DIR = new / "data"
        write(new / "data", {"secret_key": "new", "claude.env": "ANTHROPIC_API_KEY=dummy\n"})
        if checkout in TRANSFERS:
            TRANSFERS[checkout](Path(job.repo.path), new / "app")
        run("restore", file)
        if checkout in TRANSFERS:
            Repo.objects.update(path=str(new / "app"))
        return get_job(job.pk)

    return carry


@pytest.mark.parametrize("sandbox", [False, True])
@pytest.mark.parametrize(
    ("data", "checkout"),
    [("moved", "moved"), ("copied", "copied"), ("copied", "same"), ("left", "same"), ("lost", "same")],
)
def test_a_worktree_job_goes_on(make_repo, done_job, job_commits, move, tmp_path, data, checkout, sandbox):
    repo = make_repo(files={".gitignore": "*.wav\n"}, sandbox=sandbox)
    library = init_checkout(tmp_path / "library")
    git(repo.path, "-c", "protocol.file.allow=always", "submodule", "add", library, "lib")
    git(repo.path, "commit", "-qm", "Add the library")
    job = done_job(repo, {"a.txt": "1"})
    write(job.workspace().path, {"mix.wav": "RIFF"})
    shutil.rmtree(list_artifact(job, str(job.workspace().path / "mix.wav")).preview_path.parent)
    before = everything(repo.path)
    job = move(job, data, checkout)
    if data != "lost":
        assert job.workspace().review_merge().obstacles == []
        assert job.artifacts.get().current_problem() is None
    job.workspace().prepare(job.remember)
    job_commits(job, {"b.txt": "2"})
    assert merge(job).status == Status.MERGED
    assert {"a.txt", "b.txt"} <= set(git(job.repo.path, "ls-files").split())
    assert checkout != "copied" or everything(repo.path) == before


def test_a_folder_in_the_old_place_gives_up_only_its_branch(make_repo, done_job, settings, tmp_path):
    job = done_job(make_repo(), {"a.txt": "1"})
    write(old := job.workspace().path, {"draft.txt": "x"})
    settings.DATA_DIR = tmp_path / "new"
    job.workspace().prepare(job.remember)
    assert (merge(job).status, git(old, "status", "--porcelain")) == (Status.MERGED, "?? draft.txt")


@pytest.mark.parametrize("sandbox", [False, True])
def test_a_direct_job_goes_on(make_repo, done_job, job_commits, end_run, move, sandbox):
    job = done_job(make_repo(mode="direct", sandbox=sandbox), {"mix.wav": "RIFF"})
    shutil.rmtree(list_artifact(job, "mix.wav").preview_path.parent)
    job = move(job, "moved", "moved")
    assert job.artifacts.get().current_problem() is None
    job.workspace().prepare(job.remember)
    job_commits(job, {"b.txt": "2"})
    end_run(job)
    assert git(job.repo.path, "ls-files").split() == ["README.md", "b.txt", "mix.wav"]


@pytest.mark.parametrize("transfer", TRANSFERS)
@pytest.mark.parametrize("mode", ["direct", "worktree"])
def test_a_take_is_put_back_in_the_new_place(make_repo, done_job, move, mode, transfer):
    job = done_job(make_repo(mode=mode), {"mix.wav": "one"})
    take = list_artifact(job, "mix.wav")
    write(old := job.workspace().path, {"mix.wav": "two"})
    job = move(job, transfer, transfer)
    restore_artifact(artifact_id=take.pk, by=OWNER)
    assert (job.workspace().path / "mix.wav").read_text() == "one"
    assert (old / "mix.wav").read_text() == "two" if transfer == "copied" else not old.exists()
