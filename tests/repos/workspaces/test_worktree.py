import shutil
from pathlib import Path

import pytest

from repos.settings import settings_of
from repos.workspaces import workspace_class
from tests.support.checkouts import refusal_of
from tests.support.helpers import commit, git, init_checkout, write


def prepare(job):
    job.workspace().prepare(job.remember)


def branches(repo):
    return git(repo.path, "branch", "--format=%(refname:short)").split()


def test_a_job_starts_from_the_base_as_it_is_at_its_first_run(make_repo, make_job):
    repo = make_repo()
    job = make_job(repo)
    workspace = job.workspace()
    assert (workspace.head(), workspace.commits(), workspace.uncommitted()) == (None, [], [])
    later = commit(repo.path, {"later.txt": "x"})
    prepare(job)
    workspace = job.workspace()
    assert (job.branch, workspace.head()) == (f"cc-bridge/{job.pk}", later)
    assert workspace.path == workspace.context.folder / "work"
    assert not workspace.has_work_to_check()


@pytest.mark.parametrize("taken", ["cc-bridge/{}", "cc-bridge"])
def test_a_branch_that_is_taken_is_never_moved(make_repo, make_job, taken):
    repo = make_repo()
    job = make_job(repo)
    old, taken = git(repo.path, "rev-parse", "HEAD"), taken.format(job.pk)
    git(repo.path, "branch", taken)
    commit(repo.path, {"a": "1"})
    prepare(job)
    assert job.branch != taken
    assert git(repo.path, "rev-parse", taken) == old


@pytest.mark.parametrize(
    ("fault", "words"),
    [("empty", "first commit"), ("detached", "detached"), ("moved", "path"), ("plain", "path")],
)
def test_g4_an_unusable_repo_is_refused_with_its_fix(make_repo, make_job, tmp_path, fault, words):
    git(tmp_path, "init", "-q")  # A parent repository, which must not stand in.
    repo = make_repo(files={} if fault == "empty" else None)
    if fault == "detached":
        git(repo.path, "switch", "--detach")
    if fault == "moved":
        Path(repo.path).rename(tmp_path / "elsewhere")
    if fault == "plain":
        shutil.rmtree(Path(repo.path, ".git"))
        Path(repo.path, ".git").mkdir()
    assert words in refusal_of(workspace_class("worktree").choose_base, settings_of(repo), "").detail
    assert refusal_of(prepare, make_job(repo, base_branch="")).code == "setup"


@pytest.mark.parametrize("name", ["nope", "main~1", "--all", "a\0b"])
def test_a_base_must_be_a_local_branch(make_repo, name):
    repo = make_repo()
    commit(repo.path, {"a": "1"})
    refusal = refusal_of(workspace_class("worktree").choose_base, settings_of(repo), name)
    assert "no local branch" in refusal.detail


def test_g5_a_submodule_comes_from_the_owners_copy(make_repo, make_job, tmp_path):
    repo = make_repo()
    library = init_checkout(tmp_path / "library", {"needed.txt": "here"})
    git(repo.path, "-c", "protocol.file.allow=always", "submodule", "add", library, "vendor/my lib")
    git(repo.path, "commit", "-qm", "Add the library")
    shutil.rmtree(library)
    config = Path(repo.path, ".git/config").read_bytes()
    workspace = make_job(repo, prepared=True).workspace()
    assert (workspace.path / "vendor/my lib/needed.txt").read_text() == "here"
    assert workspace.uncommitted() == []
    assert Path(repo.path, ".git/config").read_bytes() == config


def test_g6_a_failed_setup_leaves_no_branch_and_can_be_retried(make_repo, make_job):
    repo = make_repo(setup="echo no such package; exit 3")
    job = make_job(repo)
    refusal = refusal_of(prepare, job)
    assert (refusal.code, "no such package" in refusal.detail) == ("setup", True)
    assert (branches(repo), job.branch, job.workspace().path.exists()) == (["main"], "", False)
    repo.setup = "echo ran >> ../setups"
    prepare(job)
    prepare(job)
    assert job.branch == f"cc-bridge/{job.pk}"
    assert (job.workspace().context.folder / "setups").read_text() == "ran\n"


def test_g6_a_missing_filter_fails_setup_until_it_is_mended(make_repo, make_job):
    repo = make_repo(files={".gitattributes": "*.bin filter=big\n", "a.bin": "x"})
    git(repo.path, "config", "filter.big.smudge", "no-such-filter")
    git(repo.path, "config", "filter.big.required", "true")
    job = make_job(repo)
    refusal = refusal_of(prepare, job)
    assert (refusal.code, "no-such-filter" in refusal.detail, branches(repo)) == ("setup", True, ["main"])
    git(repo.path, "config", "filter.big.smudge", "cat")
    prepare(job)
    assert (job.workspace().path / "a.bin").exists()


def test_a_crash_during_setup_starts_over(make_repo, make_job, monkeypatch):
    repo = make_repo(setup="true")
    job = make_job(repo)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr("repos.launcher.Launcher.shell", lambda *arguments: exit())
        prepare(job)
    prepare(job)
    assert branches(repo) == [f"cc-bridge/{job.pk}", "main"]


def test_copy_files_brings_ignored_files_and_never_covers_a_tracked_one(make_repo, make_job):
    patterns = [".env*", "conf", "absent", "plain.txt"]
    repo = make_repo(files={".gitignore": ".env*\n*.key\n", "conf/a.toml": "old"}, copy_files=patterns)
    files = {".env": "1", ".env.local": "2", "conf/b.key": "3", "plain.txt": "4"}
    write(repo.path, {**files, "conf/a.toml": "edited", "other.key": "5"})
    workspace = make_job(repo, prepared=True).workspace()
    assert {name: (workspace.path / name).read_text() for name in files} == files
    assert (workspace.path / "conf/a.toml").read_text() == "old"
    assert not (workspace.path / "other.key").exists()
    assert workspace.uncommitted() == []


def test_g7_japanese_and_odd_names_stay_intact(make_repo, done_job, as_job):
    job = done_job(make_repo("私の 曲"), {"音源/ミックス 1.wav": b"RIFF\0\0", "歌詞.txt": "一\n二\n"})
    write(job.workspace().path, {"下書き\n 2.txt": "x", "*.txt": "star\n"})
    as_job(job, "git mv README.md 読んで.md && git add ':(literal)*.txt' && git commit -qm 名前")
    workspace = job.workspace()
    changes = {change.path: change for change in workspace.changes()}
    assert set(changes) == {"音源/ミックス 1.wav", "歌詞.txt", "読んで.md", "*.txt"}
    assert changes["音源/ミックス 1.wav"].binary
    assert (changes["読んで.md"].status, changes["読んで.md"].old_path) == ("renamed", "README.md")
    assert (changes["歌詞.txt"].status, changes["歌詞.txt"].added) == ("added", 2)
    assert "+++ b/歌詞.txt" in workspace.patch(changes["歌詞.txt"])
    assert "歌詞" not in workspace.patch(changes["*.txt"])
    assert workspace.uncommitted() == ["下書き\n 2.txt"]
    assert [entry.subject for entry in workspace.commits()] == ["Work", "名前"]


def test_a_huge_patch_is_cut_and_says_so(make_repo, done_job):
    workspace = done_job(make_repo(), {"big.txt": "line\n" * 400_000}).workspace()
    patch = workspace.patch(workspace.changes()[0])
    assert len(patch) < 1_100_000
    assert patch.endswith("cut at 1 MB.\n")


@pytest.mark.parametrize("fault", ["deleted", "other branch", "detached", "unlinked"])
def test_g10_a_reply_restores_the_folder_from_the_branch(make_repo, done_job, data_dir, fault):
    init_checkout(data_dir / "jobs")
    job = done_job(make_repo(), {"a.txt": "work"})
    folder, head = job.workspace().path, job.workspace().head()
    if fault == "deleted":
        shutil.rmtree(folder)
    if fault == "other branch":
        git(folder, "switch", "-c", "other", "main")
    if fault == "detached":
        git(folder, "switch", "--detach")
        stray = commit(folder, {"stray.txt": "x"})
    if fault == "unlinked":
        (folder / ".git").unlink()
        write(folder, {"only.txt": "copy"})
        assert job.workspace().uncommitted() == []
    assert [each.code for each in job.workspace().review_merge().obstacles] == ["branch_mismatch"]
    prepare(job)
    assert (git(folder, "branch", "--show-current"), git(folder, "rev-parse", "HEAD")) == (job.branch, head)
    if fault == "detached":
        assert git(folder, "branch", "--contains", stray)
    if fault == "unlinked":
        assert list(folder.parent.glob("*/only.txt"))


def test_a_moved_repo_is_linked_again_once_its_path_is_corrected(make_repo, done_job, tmp_path):
    repo = make_repo()
    job = done_job(repo, {"a.txt": "work"})
    write(job.workspace().path, {"draft.txt": "x"})
    moved = Path(repo.path).rename(tmp_path / "moved")
    assert (job.workspace().commits(), job.workspace().changes(), job.workspace().head()) == ([], [], None)
    repo.path = str(moved)
    prepare(job)
    assert job.workspace().uncommitted() == ["draft.txt"]


def test_inherited_git_variables_and_hooks_have_no_effect(make_repo, make_job, monkeypatch, settings):
    repo, other = make_repo(), make_repo("other")
    write(repo.path, {".git/hooks/post-checkout": f"#!/bin/sh\ntouch '{repo.path}/hooked'\n"})
    Path(repo.path, ".git/hooks/post-checkout").chmod(0o755)
    with monkeypatch.context() as patch:
        patch.setenv("GIT_DIR", f"{other.path}/.git")
        settings.SERVICE_ENVIRONMENT["GIT_DIR"] = f"{other.path}/.git"
        job = make_job(repo, prepared=True)
    assert (branches(repo), branches(other)) == ([job.branch, "main"], ["main"])
    assert not Path(repo.path, "hooked").exists()
