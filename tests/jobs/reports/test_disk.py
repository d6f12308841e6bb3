import pytest

from jobs.reports import read_artifacts

NAMES = [
    "【仮】mix=2.zip",
    "【仮】 mix 2.zip",
    "【仮】out/mix.wav",
    "bpm=120/mix.wav",
    "out/さよなら…またね.wav",
    "…and then.wav",
    "01. Intro.wav",
    "(1) Intro.wav",
    "[draft] mix.wav",
    "Artist - Title (live).flac",
    "out/A — B.wav",
    "out/mix, final; v2.wav",
    "out/a.wav and b.wav.zip",
    "out/「春」の歌.wav",
    "Please Please Me.mp3",
    "out/12:30 take.wav",
    "out/mix.v2 final.wav",
    "out/なし。.wav",
    "TRACKLIST",
    "out/take 3",
    "out/backup.001",
]
FORMS = [
    "- {}",
    "{}",
    "1. {} — louder",
    "- `{}`",
    "- **{}**: new",
    "- {}（候補）",
    "- {} (3 MB, from in/raw.wav)",
]


def listed(body, *files):
    return list(read_artifacts([f"## Artifacts to review\n{body}"], {*files, "in/raw.wav"}.__contains__))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", NAMES)
def test_a_name_is_read_as_the_file_that_exists(name, form):
    assert listed(form.format(name), name) == [name]


@pytest.mark.parametrize(
    "entry", ["【ミックス】mix.wav", "完成版＝mix.wav", "New mix.wav", "ミックス…mix.wav"]
)
def test_a_label_is_taken_off_when_only_the_rest_exists(entry):
    assert listed(f"- {entry}", "mix.wav") == ["mix.wav"]
    assert listed(f"- {entry}", "mix.wav", entry) == [entry]


@pytest.mark.parametrize("entry", ["out/final mix.wav", "out/mix.wav", "`new mix.wav`"])
def test_a_missing_file_is_not_taken_for_another(entry):
    assert listed(f"- {entry}", "mix.wav") == [entry.strip("`")]


def test_several_names_on_a_line_and_in_a_table():
    files = ["A - 1.wav", "【B】 2.wav"]
    assert listed("- A - 1.wav, 【B】 2.wav", *files) == files
    assert listed("| File | Note |\n|--|--|\n| A - 1.wav | x |\n| 【B】 2.wav | y |", *files) == files
