import subprocess

import pytest

from repos.git.command import Git, load_gitpython
from repos.settings import settings_of
from repos.workspaces import workspace_class
from tests.support.helpers import git


@pytest.fixture
def started(monkeypatch):
    """Lists the git commands that start, each as the word after the options."""
    load_gitpython()
    commands, start = [], subprocess.Popen.__init__

    def record(self, command, **options):
        commands.append(next(word for word in command[3:] if word[0] != "-" and "=" not in word))
        start(self, command, **options)

    def begin():
        monkeypatch.setattr(subprocess.Popen, "__init__", record)
        return commands

    return begin


def start_run(job):
    workspace = job.workspace()
    workspace.prepare(job.remember)
    workspace.launcher(), workspace.instructions(), workspace.rules()


def test_a_first_run_starts_four_git_processes(make_repo, make_job, started):
    repo = make_repo()
    job, commands = make_job(repo), started()
    workspace_class("worktree").choose_base(settings_of(repo), "")
    start_run(job)
    assert commands == ["rev-parse", "update-ref", "worktree", "config"]


def test_a_reply_starts_one_git_process(make_repo, make_job, started):
    job, commands = make_job(make_repo(), prepared=True), started()
    start_run(job)
    assert commands == ["config"]


def test_a_sandboxed_jobs_branches_are_never_read_in_this_process(make_repo, make_job, started):
    workspace, commands = make_job(make_repo(sandbox=True)).workspace(), started()
    assert workspace.main.current_branch() == "main"
    assert commands == ["symbolic-ref"]
    assert not workspace.git.trusted


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
@pytest.mark.parametrize(
    "steps",
    [
        [],
        ["pack-refs --all"],
        ["switch --detach"],
        ["switch --orphan unborn"],
        ["branch 作業", "switch -c 作業\u3000中"],
        ["switch -c 歌詞/一番", "pack-refs --all"],
        ["symbolic-ref refs/heads/alias refs/heads/main", "symbolic-ref HEAD refs/heads/alias"],
        ["symbolic-ref refs/heads/alias refs/heads/alias"],
        ["update-index --index-version 4"],
    ],
)
def test_gitpython_reads_branches_as_git_does(tmp_path, object_format, steps):
    main, linked = tmp_path / "$HOME 曲", tmp_path / "linked"
    git(tmp_path, "init", "-q", "-b", "main", f"--object-format={object_format}", str(main))
    git(main, "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "--allow-empty", "-m", "One")
    git(main, "worktree", "add", "-b", "side", str(linked))
    for step in steps:
        git(main, *step.split(" "))
    names = ["main", "side", "alias", "unborn", "作業\u3000中", "歌詞", "歌詞/一番", "main~1", "../../HEAD"]
    for folder in (main, linked):
        ours, plain = Git(folder, trusted=True), Git(folder)
        assert ours.current_branch() == plain.current_branch()
        assert list(map(ours.tip, names)) == list(map(plain.tip, names))
        assert ours.tip("main")
