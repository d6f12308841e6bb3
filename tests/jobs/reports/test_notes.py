"""A file's note is read however it is set off, and a page's copy of a report loses nothing else."""

import pytest

from jobs.reports import read_notes, without_shown

PATHS = {"out/a.wav", "out/b.wav", "mix (1).wav"}


@pytest.mark.parametrize(
    ("listing", "notes"),
    [
        ("- out/a.wav\n- `out/b.wav`", {}),
        ("- out/a.wav — brighter\n- **out/b.wav**: -3 dB", {"out/a.wav": "brighter", "out/b.wav": "-3 dB"}),
        ("- `out/a.wav`（ボーカル +1.5 dB）", {"out/a.wav": "ボーカル +1.5 dB"}),
        ("- mix (1).wav (draft)", {"mix (1).wav": "draft"}),
        ("- out/b.wav - louder than out/a.wav\n- out/a.wav", {"out/b.wav": "louder than out/a.wav"}),
        ("- Final mix: out/a.wav\n  - see 1:20\n- out/b.wav", {"out/a.wav": "Final mix\nsee 1:20"}),
        ("- [The mix](out/a.wav)\n- [b.wav](out/b.wav)", {"out/a.wav": "The mix"}),
        ("- out/a.wav, out/b.wav: both dry", {"out/a.wav": "both dry", "out/b.wav": "both dry"}),
        ("| File | Note |\n|---|---|\n| `out/a.wav` | warm |", {"out/a.wav": "warm"}),
        ("```\nout/a.wav\n```", {}),
    ],
)
def test_notes_move_from_the_report_to_their_files(listing, notes):
    report = f"Done.\n\n## Artifacts to review\n{listing}"

    assert read_notes(report, PATHS) == notes
    assert without_shown(report, titles=[], paths=PATHS) == "Done."


@pytest.mark.parametrize(
    "section",
    [
        "## Artifacts to review\n- out/a.wav\n- out/other.wav",
        "## Artifacts to review\n- out/a.wav — " + "long " * 300 + "end",
        "## Decisions needed\n1. Which tone?\n2. Which length?",
        "## Decisions needed\nNone. I chose the warm one, since the dry one clipped twice.",
    ],
)
def test_a_section_that_says_more_than_its_cards_and_players_stays(section):
    assert without_shown(section, titles=["Which tone?"], paths=PATHS) == section


def test_loose_sentences_stay_and_an_empty_section_goes():
    report = "## 確認してほしい成果物\nヘッドホンで聴いてください。\n- out/a.wav\n\n## 要判断事項\nなし"

    assert without_shown(report, titles=[], paths=PATHS) == "ヘッドホンで聴いてください。"
