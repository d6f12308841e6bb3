import pytest

from jobs.reports import read_report


def listed(body):
    return list(read_report([f"## Artifacts to review\n{body}"]).artifacts)


@pytest.mark.parametrize(
    "heading",
    [
        "### ARTEFACTS",
        "**Artifacts to review:**",
        "Artifacts for review:",
        "## 🎧 Files to listen to",
        "## Deliverables",
        "## Output files",
        "## Artifacts to review            (確認してほしい成果物)",
        "## 3. 成果物",
        "## 確認して欲しい成果物",
        "## ご確認いただきたいファイル",
        "【確認してほしい成果物】",
        "■成果物一覧",
    ],
)
def test_heading_spellings(heading):
    report = read_report([f"{heading}\n- out/a.wav\n\n## Files changed\n- src/b.py"])
    assert report.artifacts == ("out/a.wav",)


@pytest.mark.parametrize(
    "entry",
    [
        "・out/mix.wav",
        "- [x] out/mix.wav",
        "- **out/mix.wav**: louder",
        "- **`out/mix.wav`**",
        "**out/mix.wav**",
        "- *out/mix.wav*",
        "### out/mix.wav",
        "- out/mix.wav - louder than v1.wav",
        "- out/mix.wav (3.5 MB, from in/raw.wav)",
        "- out/mix.wav：音量を調整",
        "- out/mix.wav\u3000音量を調整",
        "- out/mix.wavを聴いてください",
        "- ミックスはout/mix.wavです",
        "- 新しいミックス（out/mix.wav）",
        "- 「out/mix.wav」",
        '- "out/mix.wav"',
        "- 🎧 out/mix.wav",
        "- New mix: out/mix.wav",
        "- A/B comparison: out/mix.wav",
        "- **Mix**: `out/mix.wav`",
        "Please listen to out/mix.wav.",
        "- `out/mix.wav` — made by `scripts/mix.py`",
        "- out/mix.wav — made with `ffmpeg -i a.wav`",
        "- [`mix.wav`](out/mix.wav)",
        '- [mix](out/mix.wav "The mix")',
        "- out/mix.wav\n  - 3.5 dB louder, e.g. the chorus\n  - from in/raw.wav",
        "- Mix\n  - out/mix.wav",
        "- out/mix.wav\n\nBuilt by scripts/mix.py.",
        "- out/mix.wav\n- out/mix.wav\n- ./out/mix.wav",
        "- out/mix.wav\n- https://example.com/a.wav\n- [site](https://example.com/b.png)",
        "```\nout/mix.wav\n```",
        "| Note | File |\n|--|--|\n| louder | out/mix.wav |",
        "File | Note\n--|--\nout/mix.wav | from in/raw.wav",
    ],
)
def test_a_path_among_marks_and_remarks(entry):
    assert listed(entry) == ["out/mix.wav"]


@pytest.mark.parametrize(
    "path",
    [
        "mix.wav",
        "My Song.wav",
        "01 Intro.wav",
        "out/01. Intro.wav",
        "out/01 - Intro.wav",
        "out/final mix v1.2.wav",
        "Final Mixes/take 1.wav",
        "out/mix (1).wav",
        "out/ミックス（改）.wav",
        "出力/はじまりの歌.wav",
        "曲/春、夏.wav",
        "out/ＭＩＸ１.wav",
        "out/a.tar.gz",
        "out/v1.final/a.mp3",
        "out/[draft]a.wav",
        "__mix__.wav",
        "none.wav",
        "no-vocals.wav",
        "なし.wav",
        "out/stems/",
        "out/*.png",
        "out/**/*.png",
        "Makefile",
        "bin/run",
        ".gitignore",
        "./out/a.wav",
        "../secret.txt",
        "/etc/passwd",
        "~/Music/a.wav",
        "~/.ssh/id_rsa",
        "C:\\out\\a.wav",
    ],
)
@pytest.mark.parametrize("form", ["- {}", "- `{}`", "1. {} — a remark", "- `{}`（候補）"])
def test_paths_are_kept_as_listed(path, form):
    assert listed(form.format(path)) == [path]


@pytest.mark.parametrize(
    "entry",
    [
        "a.wav, b.wav",
        "a.wav、b.wav",
        "a.wav と b.wav",
        "- `a.wav` and `b.wav`",
        "- `a.wav` (old), `b.wav` (new)",
        "- Before: a.wav / After: b.wav",
        "| Before | After |\n|--|--|\n| a.wav | `b.wav` |",
        "### Old\n- a.wav\n### New\n- b.wav",
        "- a.wav\n\nAlso:\n- b.wav",
        "- a.wav / b.wav",
    ],
)
def test_several_paths(entry):
    assert listed(entry) == ["a.wav", "b.wav"]


@pytest.mark.parametrize(
    ("entry", "path"),
    [
        ("[a](out/my%20mix.wav)", "out/my mix.wav"),
        ("[a](<out/my mix.wav>)", "out/my mix.wav"),
        ("[a](out/mix(1).wav)", "out/mix(1).wav"),
        ("[a](file:///tmp/a.wav)", "/tmp/a.wav"),
        ("`src/a.py:12`", "src/a.py"),
        ("out/mix\\_v2.wav", "out/mix_v2.wav"),
        ("No vocals: out/inst.wav", "out/inst.wav"),
        ("なし: out/inst.wav", "out/inst.wav"),
    ],
)
def test_notation_is_taken_off(entry, path):
    assert listed(f"- {entry}") == [path]


@pytest.mark.parametrize(
    "body",
    [
        "None.",
        "- N/A",
        "（なし）",
        "特になし（README.md のみ変更）",
        "None (only `src/a.py` changed)",
        "Nothing to hear in v1.2.",
    ],
)
def test_nothing_listed(body):
    assert listed(body) == []


def test_paths_on_the_line_of_the_heading():
    report = read_report(["確認してほしい成果物: out/a.wav\n要判断事項: この音量でよいか"])
    assert report.artifacts == ("out/a.wav",)
    assert [question.title for question in report.questions] == ["この音量でよいか"]
