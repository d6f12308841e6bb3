import pytest

from repos.policy import PRESETS, describe_allowed, presets_for, refusal_text, shape_problem, toolchains_for


@pytest.mark.parametrize(
    ("line", "shape"),
    [
        ("git status && make", "make"),
        ("timeout 60 make test -j2 | tail", "make test"),
        ("npm run build -- --watch", "npm run build"),
        ("cargo test --all", "cargo test"),
        ("uv run ruff check .", "uv run ruff"),
        ("uv run python tools/mix.py --all", "uv run python tools/mix.py"),
        ("cd docs && python3 build.py", "python3 docs/build.py"),
        ("python -m pytest -q", "python -m pytest"),
        ("python manage.py test", "python manage.py test"),
        ("bash 'my script.sh'", "bash 'my script.sh'"),
        ("./build.sh", "./build.sh"),
        (".venv/bin/pytest -q", ".venv/bin/pytest"),
        ("git -C . fetch origin", "git fetch"),
        ("sox {readonly}/guest.wav out.wav", "sox"),
    ],
)
def test_a_suggested_shape_is_narrow_and_lets_the_call_through(machine, line, shape):
    assert machine.judge(line).shape == shape
    assert machine.judge(line, allow=(shape,)).kind == "allow"


@pytest.mark.parametrize(
    "line",
    [
        *["uv", "uv run", "uv run python", "uv run python -c 1", "uv run --with x y", "uv run bash"],
        *["uv tool run x", "uv run rm x", "python3", "python3.12 -c 1", "node -e 1", "sh", "npx x"],
        *["npm exec x", "npm run", "python {outside}/a.py", "python manage.py shell", "rm {extra}/out"],
        *["make > {outside}/log", "sox a.wav {outside}/b.wav", "cp a.txt {outside}", "make; cargo test"],
        *["PATH=. make", "git push", "curl -O http://127.0.0.1:9/x", "find . -delete"],
    ],
)
def test_nothing_wide_and_no_write_outside_is_suggested(machine, line):
    verdict = machine.judge(line)
    assert verdict.kind != "allow"
    assert (verdict.shape, verdict.folder) == ("", "")


def test_a_suggested_folder_lets_the_read_through(machine):
    line = "cat {outside}/a.txt {outside}/deeper/b.txt"
    assert machine.judge(line).folder == machine.fill("{outside}")
    assert machine.judge(line, read_only=(machine.path("{outside}"),)).kind == "allow"


@pytest.mark.parametrize("line", ["ls /", "ls ~", "cat ~/notes.txt", "cat ~/.ssh/id", "ls {home}/.."])
def test_no_wide_or_private_folder_is_suggested(machine, line):
    verdict = machine.judge(line)
    assert (verdict.kind, verdict.folder) == ("unlisted", "")


@pytest.mark.parametrize(
    ("shape", "line", "expected"),
    [
        ("npm run test:*", "npm run test:unit", "allow"),
        ("npm run test:*", "npm run testing", "unlisted"),
        ("make　test", "make test", "allow"),
        ("make *", "make", "allow"),
        ("make", "./make", "unlisted"),
        ("make", "/usr/bin/make", "allow"),
        ("python *.py", "python ../x.py", "unlisted"),
        ("python old.py", "cd docs && python old.py", "unlisted"),
        ("python scripts/*", "python scripts/deep/x.py", "allow"),
        ("~/audio/bin/*", "{extra}/bin/mix", "allow"),
        ("git *", "git reset $X", "unlisted"),
        ("rm", "rm $X", "unlisted"),
    ],
)
def test_shapes_match_leading_words_and_real_paths(machine, shape, line, expected):
    assert machine.judge(line, allow=(shape,)).kind == expected


@pytest.mark.parametrize(
    "shape", ["", " ", "*", "make && ls", "a | b", "a > b", "$X", "'open", "A=1 make", "Bash(ls:*)", "ls ＊"]
)
def test_a_malformed_shape_is_explained(shape):
    assert shape_problem(shape)


def test_preset_shapes_are_well_formed():
    assert [shape for preset in PRESETS for shape in preset.shapes if shape_problem(shape)] == []
    assert "preset:python" in shape_problem("preset:cobol")


def test_the_narrow_presets_open_no_interpreter(machine):
    narrow = [preset for preset in PRESETS if preset.name in ("uv and pytest", "npm", "ffmpeg")]
    shapes = tuple(shape for preset in narrow for shape in preset.shapes)
    assert machine.judge("uv run pytest && npm test && ffprobe a.wav", allow=shapes).kind == "allow"
    assert machine.judge("uv run python -c 1", allow=shapes).kind == "unlisted"


@pytest.mark.parametrize(
    ("file", "names"),
    [
        ("pyproject.toml", ["python"]),
        ("web/package.json", ["node"]),
        ("takes/day1/A.WAV", ["media"]),
        ("go.mod", ["go"]),
        ("Cargo.toml", ["rust"]),
        ("Makefile", ["make"]),
        ("node_modules/x/package.json", []),
    ],
)
def test_presets_are_offered_by_the_repos_files(tmp_path, file, names):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).touch()
    assert [preset.name for preset in toolchains_for(tmp_path)] == names
    assert toolchains_for(tmp_path / "missing") == []


@pytest.mark.parametrize("line", ["make", "git push"])
def test_a_refusal_gives_the_reason_and_its_scope_in_two_sentences(machine, line):
    text = refusal_text(machine.judge(line), machine.rules())
    assert f"`{line}`" in text and "this command only" in text
    assert text.count(". ") == 1 and "\n" not in text


def test_the_description_says_what_is_allowed(machine):
    text = describe_allowed(machine.rules(allow=("uv run pytest", "preset:node")))
    for part in ("uv run pytest", "tools for node", "git merge main", machine.fill("{extra}")):
        assert part in text


def test_the_description_follows_the_mode(machine):
    assert "git revert" in describe_allowed(machine.rules("direct"))
    assert "git status" not in describe_allowed(machine.rules("staged"))
    assert "mkdir" not in describe_allowed(machine.rules(planning=True))


def test_the_narrow_presets_are_found_under_their_released_names(tmp_path):
    for name in ("pyproject.toml", "package.json", "take.wav", "Makefile"):
        (tmp_path / name).touch()
    assert [preset.name for preset in presets_for(tmp_path)] == ["uv and pytest", "npm", "ffmpeg"]
