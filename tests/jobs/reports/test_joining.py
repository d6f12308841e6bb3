import pytest

from jobs.reports import read_report, with_earlier_report

FILES = "## Artifacts to review\n- out/{}.wav"
DECISIONS = "## Decisions needed\n1. Take?\n   - A. 3\n   - B. 5"
FIRST = f"Mixed.\n\n{FILES.format('gone')}\n\n{DECISIONS}"


@pytest.mark.parametrize(
    ("messages", "text"),
    [
        ([FIRST, FILES.format("mix")], f"Mixed.\n\n{DECISIONS}\n\n{FILES.format('mix')}"),
        ([FIRST, f"{FIRST}\n"], FIRST),
        ([FIRST, "Committed.\n\n## Decisions needed\nSame as above."], f"{FIRST}\n\nCommitted."),
        ([FIRST, "成果物: なし\n要判断事項: なし"], "Mixed.\n\n成果物: なし\n要判断事項: なし"),
        (["## Summary\nA.\n\n## Tests\nRed.", "## Tests\nGreen."], "## Summary\nA.\n\n## Tests\nGreen."),
        (
            [f"{FILES.format('a')}\n\nIt is louder.", FILES.format("b")],
            f"It is louder.\n\n{FILES.format('b')}",
        ),
        (
            ["## Summary\nRewrote it.\n\nIt is fast.", "Committed."],
            "## Summary\nRewrote it.\n\nIt is fast.\n\nCommitted.",
        ),
    ],
)
def test_each_section_stands_once_and_nothing_else_is_lost(messages, text):
    assert read_report(messages).text == text


@pytest.mark.parametrize(
    ("later", "titles"),
    [
        ("Committed.", ["Shall I master it too?"]),
        ("Committed. Shall I master it, too?", ["Shall I master it, too?"]),
        ("Committed. May I delete the log?", ["Shall I master it too?", "May I delete the log?"]),
    ],
)
def test_a_closing_question_outlasts_a_send_back(later, titles):
    report = read_report(["Mixed. Shall I master it too?", later])
    assert [question.title for question in report.questions] == titles


@pytest.mark.parametrize(
    ("asked", "note"),
    [
        ("Merge main into your branch, resolve the conflicts and commit.", "Done."),
        ("main を作業ブランチにマージし、競合を解消してコミットしてください。", "完了しました。"),
        ("Please rebase", "OK."),
        ("The repo's check has not passed on your last commit. Make it pass and commit.", "Fixed."),
        ("It won't go in, sort it out", "Resolved."),
    ],
)
def test_a_note_on_a_chore_follows_the_earlier_report_without_its_decisions(asked, note):
    report = with_earlier_report(note, request=asked, earlier=FIRST)
    assert report == f"Mixed.\n\n{FILES.format('gone')}\n\n{note}"


@pytest.mark.parametrize(
    ("asked", "report"), [("Make it louder", "Done."), ("Please rebase", "Long. " * 100)]
)
def test_any_other_report_stands_alone(asked, report):
    assert with_earlier_report(report, request=asked, earlier=FIRST) == report
