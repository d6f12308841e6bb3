import os
import shutil
import tracemalloc
from collections import namedtuple

import pytest

from repos.checkpoints import store
from tests.support.checkouts import files_of, refusal_of
from tests.support.helpers import commit, git, init_checkout, write
from tests.support.runs import PlayedRun, changes, listed, restore, run_shell


def stored(repo):
    return sorted(path.read_bytes() for path in store.Store(repo.pk).objects.iterdir())


def test_every_change_outside_git_is_listed_and_restored(job, checkout):
    write(checkout, {"build/master.wav": "master", "node_modules/x.js": "x", "env/pyvenv.cfg": ""})
    (checkout / ".env").chmod(0o600)
    (checkout / "takes").chmod(0o700)
    before = files_of(checkout)
    run_shell(
        job,
        "rm -r .env takes notes.txt; echo x | tee .env lyrics.txt build/master.wav;"
        " mkdir -p a/b; touch a/b/new;"
        " touch draft.txt node_modules/x.js; echo 1 > done.txt; git add done.txt; git commit -qm x done.txt",
    )
    assert changes(job) == {
        **dict.fromkeys([".env", "lyrics.txt", "build/master.wav"], "modified"),
        **dict.fromkeys(["takes/1.wav", "notes.txt"], "deleted"),
        "a/b/new": "created",
    }
    for path in changes(job):
        restore(job, path)
    assert files_of(checkout) == {**before, "done.txt": b"1\n"}
    assert [(checkout / name).stat().st_mode & 0o777 for name in (".env", "takes")] == [0o600, 0o700]
    assert not (checkout / "a").exists()


def test_only_what_git_lacks_is_stored_once_and_privately(repo, job, make_job, checkout):
    write(checkout, {"takes/same.wav": "take one", "node_modules/x.js": "x"})
    for each in (job, make_job(repo, status="done")):
        run_shell(each, "true")
    assert stored(repo) == [b"SECRET=1\n", b"draft\n", b"take one", b"unsaved\n"]
    assert not any(path.stat().st_mode & 0o077 for path in store.root().glob("*/objects/*"))
    assert store.root().stat().st_mode & 0o777 == 0o700


def test_a_change_that_keeps_size_and_mtime_is_noticed(job, checkout):
    sneaky = "touch -r .env .git/t; echo SECRET={} > .env; touch -r .git/t .env"
    run_shell(job, sneaky.format(2))
    assert changes(job) == {".env": "modified"}
    was = (checkout / ".env").stat()
    write(checkout, {".env": "SECRET=3\n"})
    os.utime(checkout / ".env", ns=(was.st_atime_ns, was.st_mtime_ns))
    run_shell(job, sneaky.format(4), number=2)
    (second,) = (version for version in listed(job)[".env"].versions if version.run == 2)
    restore(job, ".env", version=second.id)
    assert (checkout / ".env").read_text() == "SECRET=3\n"
    restore(job, ".env")
    assert (checkout / ".env").read_text() == "SECRET=1\n"


def test_a_restore_keeps_what_it_replaces(job, checkout):
    run_shell(job, "echo job > .env; rm draft.txt")
    write(checkout, {".env": "the owner's later edit"})
    seen = []
    for _time in range(3):
        restore(job, ".env")
        restore(job, "draft.txt")
        seen.append(((checkout / ".env").read_text(), (checkout / "draft.txt").exists()))
    assert seen == [("SECRET=1\n", True), ("the owner's later edit", True), ("SECRET=1\n", True)]


def test_edits_that_git_was_told_to_overlook_and_staged_content_are_kept(job, checkout):
    git(checkout, "update-index", "--assume-unchanged", "notes.txt")
    git(checkout, "add", "draft.txt")
    write(checkout, {"notes.txt": "hidden edit", "draft.txt": "on disk"})
    run_shell(job, "echo job > notes.txt; git add draft.txt")
    for path in changes(job):
        restore(job, path)
    assert [(checkout / name).read_text() for name in ("notes.txt", "draft.txt")] == [
        "hidden edit",
        "draft\n",
    ]


def test_a_tracked_file_is_restorable_after_git_has_dropped_it(job, checkout):
    run_shell(job, "echo job > notes.txt")
    shutil.rmtree(checkout / ".git")
    restore(job, "notes.txt")
    assert (checkout / "notes.txt").read_text() == "two\n"


def test_links_odd_names_and_swaps_are_restored_without_following_a_link(job, checkout, tmp_path):
    outside = tmp_path / "outside"
    write(outside, {"1.wav": "outside", "env": "outside"})
    write(checkout, {os.fsdecode(b"caf\xe9\n.txt"): "latin", "歌/詞 1.txt": "歌"})
    (checkout / "latest").symlink_to("./takes/")
    before = files_of(checkout)
    run_shell(
        job,
        f"rm -r takes .env latest draft.txt caf* 歌; ln -s {outside} takes; ln -s {outside}/env .env;"
        " mkdir draft.txt; echo inner > draft.txt/inner; echo file > 歌",
    )
    for path in ("takes/1.wav", ".env", "latest", "draft.txt", "caf\\xe9\n.txt", "歌/詞 1.txt"):
        restore(job, path)
    assert (files_of(checkout), files_of(outside)) == (before, {"1.wav": b"outside", "env": b"outside"})
    assert os.readlink(checkout / "latest") == "./takes/"  # noqa: PTH115
    restore(job, "draft.txt/inner")
    assert (checkout / "draft.txt/inner").read_text() == "inner\n"


def test_a_nested_repo_comes_back_with_its_commits(job, checkout):
    nested = init_checkout(checkout / "vendor")
    head = commit(nested, {"a.txt": "unpushed"})
    run_shell(job, "cd vendor; echo job > a.txt; git status")
    assert changes(job) == {"vendor/a.txt": "modified"}
    run_shell(job, "rm -rf vendor", number=2)
    for path in changes(job):
        restore(job, path)
    assert (git(nested, "rev-parse", "HEAD"), (nested / "a.txt").read_text()) == (head, "unpushed")


@pytest.mark.parametrize("is_packed", [False, True])
@pytest.mark.parametrize("anew", ["git init -q vendor", "rm -r vendor; git clone -q --no-local . vendor"])
def test_a_nested_repo_that_was_made_anew_comes_back(job, checkout, is_packed, anew):
    nested = init_checkout(checkout / "vendor")
    head = commit(nested, {"a.txt": "unpushed"})
    git(nested, "branch", "unpushed")
    if is_packed:
        git(nested, "gc", "-q")
    run_shell(job, f"rm -rf vendor/.git; {anew}")
    for path in changes(job):
        restore(job, path)
    assert (git(nested, "rev-parse", "unpushed"), git(nested, "show", "unpushed:a.txt")) == (head, "unpushed")


def test_packing_a_nested_repo_lists_nothing(job, checkout):
    nested = init_checkout(checkout / "vendor")
    for number in (1, 2):
        commit(nested, {"a.txt": str(number)})
        assert changes(run_shell(job, "git -C vendor gc -q", number)) == {}


@pytest.mark.parametrize("mode", ["worktree", "staged", "direct"])
def test_extra_paths_are_covered_and_read_only_paths_are_not(make_repo, make_job, tmp_path, mode):
    audio = tmp_path / "audio"
    write(audio, {"original.wav": "original", "out/mix.wav": "mix"})
    repo = make_repo(mode=mode, extra_paths=[str(audio / "out")], read_only_paths=[str(audio)])
    job = run_shell(make_job(repo, status="done", inputs=["README.md"]), f"echo job > {audio}/out/mix.wav")
    assert (changes(job), stored(repo)) == ({f"{audio}/out/mix.wav": "modified"}, [b"mix"])
    restore(job, audio / "out/mix.wav")
    assert (audio / "out/mix.wav").read_text() == "mix"


@pytest.mark.parametrize("options", [{"mode": "worktree"}, {"mode": "direct", "checkpoint_gb": 0}])
def test_nothing_is_stored_where_there_is_nothing_to_cover(make_repo, make_job, options):
    job = run_shell(make_job(make_repo(**options), status="done"), "echo x > new")
    assert (changes(job), store.root().exists()) == ({}, False)


@pytest.fixture
def no_clones(monkeypatch):
    monkeypatch.setattr("ccbridge.core.copying._clone", lambda *arguments: False)


def test_what_does_not_fit_is_unprotected(repo, job, checkout, no_clones):
    write(checkout, {"takes/big.wav": "b" * 700, "takes/medium.wav": "m" * 500})
    repo.checkpoint_gb = 1000 / 10**9
    for number in (1, 2):
        with PlayedRun(job, number) as run:
            assert run.workspace.checkpoints.unprotected() == {"takes/big.wav": "too_large"}
            writes = ["echo x > takes/big.wav", "mv takes t", "cp .env takes/big.wav", "rm takes/big.wav"]
            assert {run.verdict(command) for command in writes} == {"never"}
            assert run.verdict("cp takes/big.wav takes/medium.wav") == "allow"
    run_shell(job, "mv takes/big.wav moved.wav")
    assert (listed(job)["takes/big.wav"].restorable, refusal_of(restore, job, "takes/big.wav").code) == (
        False,
        "unprotected",
    )
    with PlayedRun(job) as run:
        assert run.verdict("rm moved.wav") == "never"


def test_an_unreadable_file_is_named(job, monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as patch:
        patch.setattr("repos.checkpoints.manifest.open_file", refuse)  # Root can read anything.
        with PlayedRun(job) as run:
            assert run.workspace.checkpoints.unprotected()[".env"] == "unreadable"
    with PlayedRun(job) as run:
        assert run.workspace.checkpoints.unprotected() == {}


def test_a_full_disk_stops_the_run_and_a_restore(job, checkout, monkeypatch, no_clones):
    run_shell(job, "echo job > .env")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: namedtuple("Usage", "free")(10**7))
    assert "No space left" in refusal_of(PlayedRun, job).detail
    assert (refusal_of(restore, job, ".env").code, (checkout / ".env").read_text()) == ("storage", "job\n")


def test_memory_does_not_grow_with_file_size(job, checkout):
    with (checkout / "long.wav").open("wb") as file:
        file.truncate(64 * 1024**2)
    tracemalloc.start()
    run_shell(job, "echo job > long.wav")
    restore(job, "long.wav")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ((checkout / "long.wav").stat().st_size, peak < 16 * 1024**2) == (64 * 1024**2, True)


def test_a_restore_is_refused_for_other_paths_and_while_a_job_works(repo, job, make_job):
    run_shell(job, "echo job > .env")
    assert {refusal_of(restore, job, path).code for path in ("draft.txt", "../x", "/etc/passwd")} == {
        "not_found"
    }
    assert refusal_of(restore, job, ".env", version=99).code == "not_found"
    make_job(repo, status="running")
    assert refusal_of(restore, job, ".env").code == "repo_lock"


def test_a_folder_that_the_owner_has_replaced_with_a_link_is_left_alone(job, checkout, tmp_path):
    run_shell(job, "echo job > takes/1.wav")
    (checkout / "takes").rename(tmp_path / "moved")
    (checkout / "takes").symlink_to(tmp_path / "moved")
    assert refusal_of(restore, job, "takes/1.wav").code == "link_in_the_way"
    assert (checkout / "takes/1.wav").read_text() == "job\n"
