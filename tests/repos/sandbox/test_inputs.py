import os
import unicodedata

import pytest

from ccbridge.core.errors import Refusal
from repos.inputs.patterns import check_patterns, find_inputs
from repos.settings import RepoSettings
from tests.support.helpers import commit, git, init_checkout, write

FILES = [
    "articles/a.md",
    "articles/b.md",
    "articles/c.txt",
    "articles/old/d.md",
    "take [1].wav",
    "take 1.wav",
]


@pytest.fixture
def repo(tmp_path):
    files = {**dict.fromkeys(FILES, "text"), "articles/.hidden.md": "", "empty/.gitkeep": ""}
    checkout = init_checkout(tmp_path / "app [v2]", files)
    write(tmp_path, {"stems/bass.wav": "low", "private/key": "decoy"})
    return RepoSettings(
        id=1,
        name="app",
        path=checkout,
        read_only_paths=(tmp_path / "stems",),
        human_queue=tmp_path / "queue.md",
        memory_file=tmp_path / "memory.md",
    )


def found(repo, *patterns):
    search = find_inputs(repo, patterns, repo.path)
    return sorted(map(search.shown, search.files))


def failure(repo, *patterns, root=None):
    with pytest.raises(Refusal) as caught:
        find_inputs(repo, patterns, root or repo.path)
    return caught.value


@pytest.mark.parametrize(
    ("pattern", "files"),
    [
        ("articles/a.md", ["articles/a.md"]),
        (" ./articles/a.md\r\n", ["articles/a.md"]),
        ("articles/*.md", ["articles/a.md", "articles/b.md"]),
        ("articles/[ac].*", ["articles/a.md", "articles/c.txt"]),
        ("articles/.*", ["articles/.hidden.md"]),
        ("articles/", FILES[:4]),
        ("articles/**", FILES[:4]),
        ("**/*.md", ["articles/a.md", "articles/b.md", "articles/old/d.md"]),
        ("**/**/old/**/d.md", ["articles/old/d.md"]),
        ("*/old/*", ["articles/old/d.md"]),
        ("take [1].wav", ["take [1].wav"]),
        ("take [0-9].wav", ["take 1.wav"]),
        (".", sorted(FILES)),
    ],
)
def test_paths_folders_and_globs_name_files(repo, pattern, files):
    assert found(repo, pattern) == files


def test_a_listed_folder_can_be_named_absolutely_or_from_the_checkout(repo, tmp_path):
    assert found(repo, f"{tmp_path}/stems/*.wav", "../stems/bass.wav") == [f"{tmp_path}/stems/bass.wav"]


def test_a_name_saved_by_a_mac_matches_the_typed_one(repo):
    saved = unicodedata.normalize("NFD", "ボーカル/ガイド.wav")
    write(repo.path, {saved: "la"})
    assert found(repo, "ボーカル/ガイド.wav") == found(repo, "ボーカル/ガ*") == [saved]


@pytest.mark.parametrize(
    ("pattern", "fail_type", "cause"),
    [
        ("drafts/*.md", "missing_inputs", "there is no drafts"),
        ("articles/z.md", "missing_inputs", "there is no articles/z.md"),
        ("articles/a.md/*", "missing_inputs", "articles/a.md"),
        ("Articles/*.md", "missing_inputs", "did you mean articles?"),
        ("articles/＊.md", "missing_inputs", "did you mean articles/*.md?"),
        ("articles\\a.md", "missing_inputs", "did you mean articles/a.md?"),
        ("x" * 300, "missing_inputs", "there is no xxx"),
        ("articles/*.pdf", "blocked_by_input", "matches no file in articles"),
        ("empty", "blocked_by_input", "matches no file in empty"),
        (".gi*/config", "blocked_by_input", "matches no file"),
    ],
)
def test_what_is_absent_passes_submit_and_fails_the_job_with_its_cause(repo, pattern, fail_type, cause):
    check_patterns(repo, [pattern])
    refusal = failure(repo, "articles/b.md", pattern)
    assert refusal.code == fail_type
    assert cause in refusal.detail


def test_every_failing_pattern_is_named_and_a_missing_one_decides(repo):
    refusal = failure(repo, "articles/*.pdf", "drafts/*.md")
    assert refusal.code == "missing_inputs"
    assert "articles/*.pdf" in refusal.detail and "drafts/*.md" in refusal.detail


def test_a_worktree_says_why_it_lacks_what_the_checkout_has(repo, tmp_path):
    commit(repo.path, {".gitignore": "renders/\n*.flac\n"})
    write(repo.path, {"renders/mix.wav": "", "articles/x.flac": "", "new.md": ""})
    git(repo.path, "worktree", "add", "-q", worktree := tmp_path / "worktree")
    ignored = "ignored by git, so absent from a worktree: use direct mode or copy_files"
    for pattern, fail_type, cause in [
        ("renders/*.wav", "missing_inputs", ignored),
        (f"{repo.path}/renders/mix.wav", "missing_inputs", ignored),
        ("articles/*.flac", "blocked_by_input", ignored),
        ("new.md", "missing_inputs", "not committed"),
    ]:
        refusal = failure(repo, pattern, root=worktree)
        assert (refusal.code, cause in refusal.detail) == (fail_type, True), refusal.detail


@pytest.mark.parametrize(
    "pattern",
    [
        *("../private/key", "../*", "articles/../../private/*", "*/../../private/key", "{root}/private/key"),
        *(
            "../stems/../private/key",
            "~/notes.md",
            ".git/config",
            "**/.GIT/*",
            "{data}/*",
            "a\0b",
            "a/" * 3000,
        ),
    ],
    ids=lambda pattern: repr(pattern[:30]),
)
def test_a_pattern_that_leaves_the_listed_paths_is_refused(repo, pattern, tmp_path, data_dir):
    pattern = pattern.format(root=tmp_path, data=data_dir)
    with pytest.raises(Refusal) as caught:
        check_patterns(repo, [pattern])
    assert caught.value.status == 422
    assert failure(repo, pattern).code == "missing_inputs"


def test_links_are_followed_only_within_the_listed_paths(repo, tmp_path):
    links = {"key.md": "private/key", "private": "private", "bass.md": "stems/bass.wav"}
    for name, target in {**links, "config.md": repo.path / ".git/config", "loop": repo.path}.items():
        (repo.path / "articles" / name).symlink_to(tmp_path / target)
    assert found(repo, "articles") == sorted([*FILES[:4], "articles/bass.md"])
    for pattern in ("key.md", "k*.md", "private/key", "private/*", "p*/key", "config.md"):
        assert "leads outside" in failure(repo, f"articles/{pattern}").detail


def test_a_data_folder_inside_the_checkout_is_no_input(repo, settings):
    settings.DATA_DIR = repo.path / "articles/old"
    assert found(repo, "articles") == FILES[:3]


def test_a_pipe_is_no_input(repo):
    os.mkfifo(repo.path / "pipe")
    assert "not a regular file" in failure(repo, "pipe").detail


def test_ten_thousand_files_are_the_limit(repo):
    (many := repo.path / "many").mkdir()
    for number in range(10_000):
        os.link(repo.path / "take 1.wav", many / str(number))
    check_patterns(repo, ["many", "many/1*"])
    with pytest.raises(Refusal, match="10,000") as caught:
        check_patterns(repo, ["many", "articles/a.md"])
    assert caught.value.status == 422
    assert "10,000" in failure(repo, "many", "articles/a.md").detail
