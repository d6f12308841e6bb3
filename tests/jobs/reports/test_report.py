import random

import pytest

from jobs.reports import Report, read_report

FIRST = "## Artifacts to review\n- out/gone.wav\n\n## Decisions needed\n1. Take?\n2. Format?"
PIECES = [
    *[
        "## ",
        "**",
        "`",
        "```",
        "- ",
        "1. ",
        "  ",
        "\t",
        "A. ",
        "案B: ",
        "(recommended)",
        "なし",
        "None",
        "?",
        "か",
        "[",
        "](",
        ")",
        "（",
        "/",
        ".wav",
        ":",
        "> ",
    ],
    *["\n", "\n", "\r\n", "|", "\n|-|-|\n", "\x00", "\ud800", "word", "---", "【", "】", "推奨"],
    *["\n## Decisions needed\n", "\n成果物:", "\n要判断事項\n"],
]


def test_no_messages():
    assert read_report(["", " \n"]) == Report("", (), ())


def test_a_closing_word_keeps_both_sections():
    report = read_report([FIRST, "Committed."])
    assert report.text == f"{FIRST}\n\nCommitted."
    assert len(report.questions) == 2
    assert report.artifacts == ("out/gone.wav",)


def test_corrected_artifacts_leave_the_questions_open():
    report = read_report([FIRST, "## Artifacts to review\n- out/mix.wav"])
    assert [question.title for question in report.questions] == ["Take?", "Format?"]
    assert report.artifacts == ("out/mix.wav",)


def test_a_later_none_replaces_a_section():
    report = read_report([FIRST, "成果物: なし\n要判断事項: なし"])
    assert (report.questions, report.artifacts) == ((), ())


@pytest.mark.parametrize(
    "later",
    [
        "## Decisions\n- Used SQLite",
        "## Decisions needed\nSame as above.",
        "Decisions needed: unchanged (see my previous message).",
        "## Decisions needed\nNo new decisions.",
        "## Decisions needed\nThe two questions above still stand.",
        "要判断事項: 前回と同じです",
        "## 要判断事項\n変更なし",
        "## 要判断事項\n上記のとおり",
        "## Artifacts to review\nUnchanged.",
    ],
)
def test_a_section_that_points_back_keeps_the_earlier_one(later):
    report = read_report([FIRST, later])
    assert [question.title for question in report.questions] == ["Take?", "Format?"]
    assert report.artifacts == ("out/gone.wav",)


def test_a_later_question_in_passing_is_added():
    report = read_report([FIRST, "## Blockers\n- May I delete the log?"])
    assert [each.title for each in report.questions] == ["Take?", "Format?", "May I delete the log?"]


def test_any_text_gives_a_well_formed_report():
    chance = random.Random(1)
    for _ in range(1500):
        report = read_report(["".join(chance.choices(PIECES, k=40))])
        assert b"\x00" not in report.text.encode()
        assert all(report.artifacts)
        for question in report.questions:
            assert question.title
            assert question.recommended in (None, *question.options)


def test_a_megabyte_is_read_to_its_end():
    entries = "".join(f"- out/{n}.wav — {'remark ' * 70}\n" for n in range(2000))
    report = read_report([f"## Artifacts\n{entries}## Decisions needed\n- Last?"])
    assert len(report.text) > 1_000_000
    assert len(report.artifacts) == 2000
    assert [question.title for question in report.questions] == ["Last?"]


@pytest.mark.parametrize(
    "piece", ["`", "~", " ", "[a](", "(", '"', "「", "a/", "【", "=", "**a", "? ", "a or ", "と"]
)
@pytest.mark.parametrize("opening", ["", "## Artifacts\n- ", "## Decisions needed\n1. Which "])
def test_a_long_run_of_one_mark_is_read_to_its_end(opening, piece):
    report = read_report([f"{opening}x{piece * 50_000}\n\n## Open questions\n- Last?"])
    assert report.questions[-1].title == "Last?"
