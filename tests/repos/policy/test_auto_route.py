"""Which unlisted lines auto mode may judge, and the shapes that a line needs."""

import pytest

from repos.policy import Rules, auto_mode_route, judge_command


@pytest.fixture
def judged(tmp_path):
    def judge(line, **more):
        folders = {name: tmp_path / name for name in ("workspace", "data_folder", "home")}
        rules = Rules(mode="worktree", **folders, **more)
        verdict = judge_command(line, rules)
        assert verdict.kind == "unlisted"
        return verdict, auto_mode_route(verdict, rules)

    return judge


@pytest.mark.parametrize(
    "line",
    [
        "sox a b; git $(cat verb)",
        "sox a b; echo 'unclosed",
        "cat script | sh",
        "cat script | timeout 5 /bin/bash -s one",
        "cat script | bash /dev/stdin",
        "source <(cat script)",
        "bash <<'END'\ngit $(cat verb)\nEND",
        "uv run git $(cat verb)",
        "uv run $(cat program) push",
        "uv run sh -c 'git $(cat verb)'",
        'watch "$(cat line)"',
        "./git $(cat verb)",
    ],
)
def test_a_line_that_may_hide_a_never_is_kept_from_auto_mode(judged, line):
    assert judged(line)[1] == "rewrite"


@pytest.mark.parametrize(
    "line", ["sox a b | lame - c", "sh build.sh", "sox $(cat names) b", "cat /etc/hosts"]
)
def test_a_plain_line_goes_to_auto_mode(judged, line):
    assert judged(line)[1] == "auto"


def test_a_preset_does_not_open_the_way_for_such_a_line(judged):
    assert judged("uv run git $(cat verb)", allow=("preset:python",))[1] == "rewrite"


def test_beside_an_unprotected_file_only_reading_goes_to_auto_mode(judged, tmp_path):
    routes = [judged(line, unprotected=(tmp_path / "a",))[1] for line in ("sox a b", "cat /etc/hosts")]
    assert routes == ["ask", "auto"]


def test_several_shapes_are_suggested_only_if_together_they_allow_the_line(judged):
    assert judged("sox a b && lame b c; sox c d")[0].needed_shapes == ("sox", "lame")
    assert judged("sox a b && lame b c > /etc/log")[0].needed_shapes == ()
