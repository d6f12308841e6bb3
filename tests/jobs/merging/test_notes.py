import os
import unicodedata
from pathlib import Path

import pytest
from django.utils import timezone

from ccbridge.core.actors import OWNER, Actor
from jobs.merging import save_note
from repos.git.files import read_repo_file
from tests.support.checkouts import everything, refusal_of, tip, unfinished_work
from tests.support.helpers import commit, git, write


def note(title="Plan", text="We take the third.\n"):
    return save_note(repo="app", title=title, text=text, by=OWNER)


def read(path):
    return read_repo_file(repo="app", path=path, by=OWNER)


def named(slug):
    return f"docs/notes/{timezone.localdate()}-{slug}.md"


@pytest.mark.parametrize("mode", ["worktree", "direct", "staged"])
def test_a_note_is_committed_alone(make_repo, mode):
    latin = os.fsdecode(b"docs/caf\xe9.txt")
    repo = make_repo(files={"a.txt": "a", "b.txt": "b", "docs/guide.md": "x"}, mode=mode)
    blob = git(repo.path, "rev-parse", "HEAD:a.txt")
    git(repo.path, "update-index", "--add", "--cacheinfo", f"100755,{blob},{latin}")
    git(repo.path, "commit", "-qm", "A name that is not UTF-8")
    write(repo.path, {"a.txt": "staged", "b.txt": "edited", "docs/notes/draft.md": "x"})
    git(repo.path, "add", "a.txt")
    before = unfinished_work(repo.path)
    saved = note("Album plan")
    assert (saved.path, saved.commit) == (named("album-plan"), tip(repo))
    assert git(repo.path, "show", "--name-only", "--format=") == saved.path
    assert Path(repo.path, saved.path).read_text() == "# Album plan\n\nWe take the third.\n"
    assert unfinished_work(repo.path) == before


def test_a_note_goes_to_the_base_though_another_branch_is_checked_out(make_repo):
    repo = make_repo(base_branch="main")
    git(repo.path, "switch", "-c", "side")
    saved = note()
    assert (saved.commit, Path(repo.path, "docs").exists()) == (tip(repo), False)
    assert "the third" in read(saved.path).text


def test_a_note_never_overwrites_another(make_repo):
    repo = make_repo()
    commit(repo.path, {named("PLAN"): "committed"})
    write(repo.path, {named("plan-2"): "never added"})
    assert [note().path, note().path] == [named("plan-3"), named("plan-4")]
    assert Path(repo.path, named("plan-2")).read_text() == "never added"


def test_no_title_leads_out_of_the_folder(make_repo):
    repo = make_repo()
    slugs = {
        "../../.git/hooks/pre-commit": "git-hooks-pre-commit",
        "/etc\\x\0\ny": "etc-x-y",
        "ミックスの方針：　Ａ案": "ミックスの方針-a案",
        unicodedata.normalize("NFD", "ガイド"): "ガイド",
        "あ" * 300: "あ" * 50,
        "🎵❤️": "note",
    }
    assert [note(title).path for title in slugs] == [named(slug) for slug in slugs.values()]
    assert git(repo.path, "fsck", "--strict") == ""


def test_a_note_from_windows_reads_like_any_other(make_repo):
    repo = make_repo()
    assert Path(repo.path, note(text="\ufeff# Own\r\n\r\nText").path).read_bytes() == b"# Own\n\nText\n"


@pytest.mark.parametrize("tracked", [True, False])
def test_a_link_in_place_of_the_folder_is_not_followed(make_repo, tmp_path, tracked):
    repo = make_repo()
    (outside := tmp_path / "outside").mkdir()
    Path(repo.path, "docs").symlink_to(outside)
    if tracked:
        git(repo.path, "add", "docs")
        git(repo.path, "commit", "-qm", "Link")
    before = everything(repo.path)
    assert "docs" in refusal_of(note).detail
    assert (everything(repo.path), list(outside.iterdir())) == (before, [])


def test_a_note_that_cannot_be_saved_says_why(make_repo):
    make_repo(files={})
    bad = [(" ", "x"), ("x", "\n"), ("x" * 1001, "x"), ("x", "あ" * 400_000)]
    assert [refusal_of(note, *each).status for each in bad] == [422, 422, 422, 413]
    assert "first commit" in refusal_of(note).detail


def test_tracked_files_and_folders_are_read_from_the_base(make_repo):
    files = {
        "docs/ガイド.md": "\ufeff読む\n",
        "docs/a/b.bin": b"\0\1",
        "*.txt": "star",
        "big": "x" * 2_000_000,
    }
    repo = make_repo(files=files)
    write(repo.path, {"docs/ガイド.md": "unfinished"})
    for spelling in ("docs/ガイド.md", "./docs//ガイド.md", unicodedata.normalize("NFD", "/docs/ガイド.md")):
        assert read(spelling).text == "読む\n"
    assert [(each.name, each.kind) for each in read("docs/").entries] == [
        ("a", "folder"),
        ("ガイド.md", "file"),
    ]
    assert [each.path for each in read("").entries] == ["*.txt", "big", "docs"]
    assert (read("docs/a/b.bin").text, read("docs/a/b.bin").size, read("*.txt").text) == (None, 2, "star")
    big = read("big")
    assert (len(big.text), big.cut, big.size, big.commit) == (1024 * 1024, True, 2_000_000, tip(repo))


def test_nothing_but_tracked_files_can_be_read(make_repo):
    repo = make_repo(files={".gitignore": ".env\n", "a.txt": "a"})
    write(repo.path, {".env": "SECRET=1", "draft.txt": "x"})
    Path(repo.path, "link").symlink_to(".env")
    git(repo.path, "add", "link")
    git(repo.path, "commit", "-qm", "Link")
    assert (read("link").kind, read("link").text) == ("link", ".env")
    for path in (
        ".env",
        "draft.txt",
        ".git/config",
        "*.txt",
        ":/a.txt",
        "a.txt/x",
        "--help",
        "a\0",
        "\ud800",
    ):
        assert refusal_of(read, path).status == 404, path
    for path in ("..", "docs/../../app/a.txt", "x" * 5000):
        assert refusal_of(read, path).status == 422
    assert refusal_of(read_repo_file, repo="app", by=Actor("token:none", frozenset())).status == 403
