import json
from pathlib import Path

import pytest

from repos.policy import PRESETS
from tests.repos.policy.conftest import Machine
from tests.repos.policy.test_commands import CASES as BASIC_CASES
from tests.support.helpers import write

FILES = "pyproject.toml Makefile src/app/signer.py scripts/build.sh docs/a.md web/package.json"


def shapes(names):
    return tuple(shape for preset in PRESETS if preset.name in names.split() for shape in preset.shapes)


EVERY_PRESET = shapes("python node go rust make media")
CASES = [
    pytest.param(case["command"], allow, case["verdict"], id=case["command"])
    for name, allow in (("everyday.jsonl", shapes("python node make")), ("everyday-more.jsonl", EVERY_PRESET))
    for case in map(json.loads, (Path(__file__).parents[2] / "cases" / name).read_bytes().splitlines())
]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("everyday").resolve())
    write(machine.root, dict.fromkeys(FILES.split(), ""))
    return machine


@pytest.mark.parametrize(("line", "allow", "expected"), CASES)
def test_each_line_gets_its_verdict(project, line, allow, expected):
    verdict = project.judge(line, allow=allow)
    assert verdict.kind == expected, verdict


def test_presets_lift_no_never_and_take_nothing_away(machine):
    allow = (*machine.rules().allow, *EVERY_PRESET)
    kept = [case.values for case in BASIC_CASES if case.values[2] != "unlisted"]
    assert [line for mode, line, kind in kept if machine.judge(line, mode, allow=allow).kind != kind] == []


@pytest.mark.parametrize(
    ("shape", "line"),
    [
        ("curl", "curl example.invalid"),
        ("npm", "npm install -g x"),
        ("zip", "zip $X"),
        ("uv run", "uv run $X"),
    ],
)
def test_a_shape_allows_what_a_preset_leaves_out(project, shape, line):
    assert project.judge(line, allow=EVERY_PRESET).kind == "unlisted"
    assert project.judge(line, allow=(*EVERY_PRESET, shape)).kind == "allow"


@pytest.mark.parametrize(
    ("preset", "line"),
    [("python", "npm test"), ("node", "python -m pytest"), ("media", "./build.sh"), ("media", "perl -e 1")],
)
def test_a_preset_opens_only_its_own_toolchain(project, preset, line):
    assert project.judge(line, allow=shapes(preset)).kind == "unlisted"


def test_no_preset_runs_while_planning(project):
    assert project.judge("pytest", allow=EVERY_PRESET, planning=True).kind == "never"


@pytest.mark.parametrize(
    "line",
    ["git ls-files | xargs git add", "find . -name '*.wav' -delete", "grep -rl a . | xargs sed -i s/a/b/"],
)
def test_in_the_owners_checkout_the_files_to_change_must_be_named(project, line):
    assert project.judge(line, "direct", allow=EVERY_PRESET, read_only=()).kind == "unlisted"


def test_found_files_are_not_changed_where_one_may_be_read_only(project):
    assert project.judge("find . -name '*.md' | xargs sed -i s/a/b/", allow=EVERY_PRESET).kind == "unlisted"


def test_a_loop_over_many_files_is_followed(tmp_path):
    machine = Machine(tmp_path.resolve())
    write(machine.root, {f"many/{number}.txt": "" for number in range(500)})
    assert machine.judge('for f in many/*; do head -1 "$f"; done').kind == "allow"


def test_a_bare_pip_installs_once_the_workspace_has_a_virtualenv(tmp_path):
    machine = Machine(tmp_path.resolve())
    write(machine.root, {".venv/bin/pip": ""})
    assert machine.judge("pip install -e .", allow=shapes("python")).kind == "allow"
