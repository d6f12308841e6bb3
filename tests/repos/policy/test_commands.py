import json
from pathlib import Path

import pytest

CASES = [
    pytest.param(mode, case["command"], case["verdict"], id=f"{mode}: {case['command']}")
    for name in ("commands.jsonl", "commands-more.jsonl")
    for case in map(json.loads, (Path(__file__).parents[2] / "cases" / name).read_bytes().splitlines())
    for mode in (["worktree", "direct"] if case["mode"] == "both" else [case["mode"]])
]


@pytest.mark.parametrize(("mode", "line", "expected"), CASES)
def test_each_line_gets_its_verdict(machine, mode, line, expected):
    verdict = machine.judge(line, mode)
    assert verdict.kind == expected, verdict
    assert bool(verdict.reason) == (expected != "allow")


def test_no_shape_lifts_a_never(machine):
    wide = ("git *", "uv *", "rm", "cp", "sudo", "nohup", "bash", "env", "echo", "find", "sed", "./git")
    lines = [case.values[:2] for case in CASES if case.values[2] == "never"]
    assert [line for mode, line in lines if machine.judge(line, mode, allow=wide).kind != "never"] == []


def test_paths_are_relative_to_where_the_last_call_left_the_shell(machine):
    assert machine.judge("cat ../a.txt", cwd="docs").kind == "allow"
    assert machine.judge("touch x", cwd="{readonly}").kind == "never"
    assert machine.judge("ls", cwd="{outside}").kind == "unlisted"
    assert machine.judge("cd {root} && ls", cwd="{outside}").kind == "allow"


def test_the_most_specific_root_wins_and_a_tie_is_read_only(machine):
    roots = {"read_only": (machine.path("{extra}"),), "writable": (machine.path("{extra}/out"),)}
    assert machine.judge("touch ~/audio/out/new.wav", **roots).kind == "allow"
    assert machine.judge("touch ~/audio/new.wav", **roots).kind == "never"
    assert machine.judge("touch ~/audio/out/../new.wav", **roots).kind == "never"
    assert machine.judge("touch ~/audio/outtakes", **roots).kind == "never"
    assert machine.judge("touch ~/audio/x", read_only=roots["read_only"]).kind == "never"


def test_a_workspace_inside_the_data_folder_opens_nothing_beside_it(machine):
    workspace = machine.path("{data}/jobs/1")
    assert machine.judge("touch x", workspace=workspace).kind == "allow"
    assert machine.judge("ls ../2", workspace=workspace).kind == "never"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("git log --oneline | head; sed -n 1p a.txt 2>/dev/null", "allow"),
        ("cat {outside}/a.txt", "unlisted"),
        *[(line, "never") for line in ("echo x > a.txt", "git add .", "uv run pytest", "make", "$X")],
        *[(line, "never") for line in ("sed -i s/a/b/ a.txt", "rm a.txt", "find . -delete")],
    ],
)
def test_planning_allows_only_reading(machine, line, expected):
    verdict = machine.judge(line, planning=True)
    assert verdict.kind == expected
    assert ("plan" in verdict.reason) == (expected == "never")


ODD_LINES = {
    "nul": "ls\0; make",
    "surrogate": "cat \ud800",
    "megabyte": "echo " + "a " * 500_000,
    "nested substitutions": "echo " + "$(" * 3000 + "ls" + ")" * 3000,
    "nested subshells": "( " * 3000 + "ls" + " )" * 3000,
    "closing brackets": ")" * 100_000,
    "wrappers": "env " * 5000 + "make",
    "braces": "cat " + "{a,b}" * 200,
    "range": "cat {1..999999999}",
    "long path": "cat " + "a/" * 30_000,
}


@pytest.mark.parametrize("name", ODD_LINES)
def test_a_line_that_cannot_be_followed_is_unlisted_with_a_short_reason(machine, name):
    verdict = machine.judge(ODD_LINES[name])
    assert verdict.kind == "unlisted"
    assert len(verdict.reason.encode()) < 500


def test_a_long_plain_line_is_followed_to_its_end(machine):
    assert machine.judge("cat > f <<'EOF'\n" + "text\n" * 20_000 + "EOF").kind == "allow"
    assert machine.judge("true && " * 1200 + "git push").kind == "never"
