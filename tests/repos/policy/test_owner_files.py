import unicodedata

import pytest

DIRTY = {"owner_dirty": lambda: ["docs/guide.md"]}
STAGED = {**DIRTY, "owner_staged": lambda: ["docs/guide.md"]}


@pytest.mark.parametrize(
    "line",
    [
        "git add -A",
        "git add --all && git commit -m x",
        "git add .",
        "git add -u",
        "git add docs/",
        "git add '*.md'",
        "git add docs/*",
        "git add {root}/docs/guide.md",
        "git add ':!a.txt'",
        "cd scripts && git add -A",
        "git -C scripts add :/",
        "git -C docs stage .",
        "git commit -am x",
        "git commit -m x docs",
        "git rm -rf docs",
        "git mv docs manual",
        "git mv -f a.txt docs/guide.md",
    ],
)
def test_taking_in_an_owners_edit_is_refused_by_its_name(machine, line):
    verdict = machine.judge(line, "direct", **DIRTY)
    assert verdict.kind == "never"
    assert "docs/guide.md" in verdict.reason


@pytest.mark.parametrize(
    "line",
    [
        "git add a.txt && git commit -m x",
        "git add -A scripts",
        "cd scripts && git add .",
        "git add -A -- . ':!docs/guide.md'",
        "git add . ':(exclude)docs'",
        "git add -n .",
        "git add doc",
        "git mv a.txt docs",
    ],
)
def test_the_jobs_own_files_can_be_committed_beside_the_owners(machine, line):
    assert machine.judge(line, "direct", **DIRTY).kind == "allow"


def test_what_the_owner_staged_is_neither_committed_nor_unstaged(machine):
    for line in ("git commit -m x", "git commit -i -m x a.txt", "git reset", "git restore --staged ."):
        assert machine.judge(line, "direct", **STAGED).kind == "never"
    assert machine.judge("git commit -m x -- a.txt", "direct", **STAGED).kind == "allow"


def test_a_path_that_cannot_be_seen_might_be_the_owners(machine):
    assert machine.judge('git add -- "$f"', "direct", **DIRTY).kind == "unlisted"


def test_a_japanese_name_is_recognised_in_either_unicode_form(machine):
    decomposed = [unicodedata.normalize("NFD", "ガイド.md")]
    assert machine.judge("git add ガイド.md", "direct", owner_dirty=lambda: decomposed).kind == "never"


def test_git_is_not_asked_about_the_owners_files_for_other_commands(machine):
    def fail():
        raise AssertionError("asked")

    assert machine.judge("git status; touch x", "direct", owner_dirty=fail, owner_staged=fail).kind == "allow"


def test_a_direct_job_deletes_only_what_it_made(machine):
    made = {"made_by_job": lambda path: path == machine.path("takes/1.wav")}
    assert machine.judge("cd takes && rm *.wav", "direct", **made).kind == "allow"
    assert machine.judge("rm takes/1.wav a.txt", "direct", **made).kind == "unlisted"
    assert machine.judge("rm {outside}/a.txt", "direct", made_by_job=lambda path: True).kind == "unlisted"


def test_commands_that_take_only_tracked_files_pass_the_owners_untracked_one(machine):
    untracked = {**DIRTY, "owner_untracked": DIRTY["owner_dirty"]}
    assert machine.judge("git add -u && git commit -am x", "direct", **untracked).kind == "allow"
    assert machine.judge("git add -A", "direct", **untracked).kind == "never"
