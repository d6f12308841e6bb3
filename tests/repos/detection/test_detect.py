"""Tests `add_repo --detect`, and the warning about a shared virtualenv."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from ccbridge.ops.doctor.checkouts import check_repos
from repos.config import warnings_of
from repos.models import Repo, RepoDefaults
from repos.settings import settings_of
from tests.support.commands import run
from tests.support.helpers import init_checkout, write

PACKAGE = '{"name": "a", "version": "1.0.0", "scripts": {"test": "node test.js"}}'
PYPROJECT = """
[build-system]
requires = []
[project]
optional-dependencies = {test = [], docs = []}
[dependency-groups]
lint = []
[tool.ruff]
"""


@pytest.fixture
def installed(settings, tmp_path):
    """Leaves git and the named programs alone on PATH. Only Python has to work."""

    def install(*names):
        (folder := tmp_path / "bin").mkdir()
        for name in ("git", *names):
            real = {"git": shutil.which("git"), "python3": os.path.realpath(sys.executable)}
            (folder / name).symlink_to(real.get(name, shutil.which("true")))
        settings.SERVICE_ENVIRONMENT = {**settings.SERVICE_ENVIRONMENT, "PATH": str(folder)}

    return install


@pytest.fixture
def detect(db, tmp_path):
    def add(files, *arguments):
        output = run("add_repo", init_checkout(tmp_path / "app", files), "--detect", *arguments)
        return settings_of(Repo.objects.get()), output

    return add


@pytest.mark.parametrize(
    ("files", "programs", "setup", "check"),
    [
        (
            {"pyproject.toml": PYPROJECT, "uv.lock": "", "tests/test_a.py": ""},
            ["python3"],
            ".venv/bin/python -m pip install -q -e '.[test]' --group=lint pytest ruff",
            ".venv/bin/python -m pytest -q",
        ),
        (
            {"pyproject.toml": PYPROJECT, "uv.lock": 'name = "ruff"'},
            ["uv"],
            "uv sync --frozen --extra=test --group=lint && echo",
            "",
        ),
        (
            {"requirements.txt": "", "manage.py": ""},
            ["python3"],
            "-r requirements.txt",
            ".venv/bin/python manage.py test",
        ),
        ({"pyproject.toml": "project = 3\n[", "a.py": ""}, ["python3"], "python3 -m venv", ""),
        (
            {"package.json": PACKAGE, "pnpm-lock.yaml": ""},
            ["node", "npm", "pnpm"],
            "pnpm install",
            "CI=true pnpm run test",
        ),
        ({"package.json": PACKAGE, "yarn.lock": ""}, ["node", "npm"], "npm install", "CI=true npm run test"),
        (
            {"my web/package.json": "[]", "my web/package-lock.json": ""},
            ["node", "npm"],
            "(cd 'my web/' && npm ci",
            "",
        ),
        ({"go.mod": "", "Makefile": "test:"}, ["go", "make"], "", "go test ./..."),
        ({"Cargo.toml": ""}, ["cargo"], "", "cargo test"),
        ({"Makefile": "check: all"}, ["make"], "", "make check"),
    ],
)
def test_commands_follow_the_files_and_what_is_installed(installed, detect, files, programs, setup, check):
    installed(*programs)
    settings, output = detect(files)
    assert setup in settings.setup and bool(setup) == bool(settings.setup)
    assert (settings.check, settings.unlisted) == (check, "auto")
    assert check in output and settings.allow[0] in output


def test_a_toolchain_that_is_not_installed_is_left_out_and_named(installed, detect):
    installed()
    settings, output = detect({"go.mod": "", "take.wav": ""})
    assert (settings.allow, settings.check) == (("preset:media",), "")
    assert "go is not installed" in output


def test_what_the_repo_or_the_defaults_set_is_left_alone(make_repo):
    RepoDefaults.objects.create(unlisted="deny")
    write(Path.home(), {".claude/CLAUDE.md": "Mine"})
    repo = make_repo(files={"package.json": PACKAGE}, setup="true", allow=["sox"], use_my_setup=False)
    run("add_repo", repo.path, "--detect")
    settings = settings_of(Repo.objects.get())
    assert (settings.setup, settings.unlisted, settings.use_my_setup) == ("true", "deny", False)
    assert (settings.allow, settings.check) == (("sox", "preset:node"), "CI=true npm run test")
    assert "nothing changed" in run("add_repo", repo.path, "--detect")


def test_a_direct_repo_gets_the_owners_set_up_but_no_setup_command_or_auto_mode(detect):
    write(Path.home(), {".claude/skills/mix/SKILL.md": ""})
    settings, _output = detect({"package.json": PACKAGE}, "--mode", "direct")
    assert (settings.setup, settings.unlisted, settings.use_my_setup) == ("", "deny", True)


def test_a_node_worktree_is_set_up_clean_and_checks_its_own_code(detect, make_job):
    settings, _output = detect({"package.json": PACKAGE, "test.js": "process.exit(1)"})
    workspace = make_job(Repo.objects.get(), prepared=True).workspace()
    assert workspace.uncommitted() == []
    assert not workspace.launcher().shell(settings.check).ok
    write(workspace.path, {"test.js": ""})
    assert workspace.launcher().shell(settings.check).ok


def test_a_python_worktree_gets_a_virtualenv_of_its_own_first_on_path(detect, make_job):
    detect({"pyproject.toml": "", "a.py": ""})
    workspace = make_job(Repo.objects.get(), prepared=True).workspace()
    assert workspace.uncommitted() == []
    prefix = workspace.launcher().shell("python3 -c 'import sys; print(sys.prefix)'").output
    assert prefix == str(workspace.path / ".venv")


@pytest.mark.parametrize(
    ("options", "warns"),
    [
        *[({"copy_files": [name]}, True) for name in (".venv", "api/.venv/", ".venv/**", "env", "e*")],
        ({"setup": "ln -s ~/app/.venv .venv"}, True),
        ({"copy_files": [".env"], "setup": "cp a b && python3 -m venv .venv"}, False),
        ({"copy_files": [".venv"], "mode": "direct"}, False),
    ],
)
def test_sharing_the_checkouts_virtualenv_gets_a_warning(make_repo, options, warns):
    repo = make_repo(files={"env/pyvenv.cfg": ""}, **options)
    assert bool(warnings_of(settings_of(repo))) == warns


def test_the_commands_and_doctor_give_the_warning(make_repo, tmp_path):
    repo = make_repo()
    write(tmp_path, {"repos.toml": '[repos.app]\ncopy_files = [".venv"]'})
    assert "virtualenv" in run("import_config", tmp_path / "repos.toml")
    assert "virtualenv" in run("add_repo", repo.path)
    assert [finding.level for finding in check_repos() if "virtualenv" in finding.text] == ["warn"]


def package_with(**scripts):
    return json.dumps({"scripts": scripts})


@pytest.mark.parametrize(
    ("files", "preview"),
    [
        (
            {"package.json": package_with(dev="vite"), "index.html": ""},
            "npm run dev -- --host 127.0.0.1 --port $PORT --strictPort",
        ),
        (
            {"web/package.json": package_with(dev="tsc && A=1 next dev --turbo"), "web/pnpm-lock.yaml": ""},
            "cd web/ && pnpm run dev --hostname 127.0.0.1 --port $PORT",
        ),
        ({"package.json": package_with(start="react-scripts start")}, "HOST=127.0.0.1 npm run start"),
        ({"package.json": package_with(dev="vite build --watch", start="webpack"), "index.html": ""}, ""),
        ({"package.json": "[", "a.js": ""}, ""),
        (
            {"manage.py": "", "index.html": ""},
            'PATH="$PWD/.venv/bin:$PATH" python3 manage.py runserver 127.0.0.1:$PORT',
        ),
        ({"index.html": ""}, "python3 -m http.server --bind 127.0.0.1 $PORT"),
    ],
)
def test_a_preview_is_chosen_for_a_known_server(installed, detect, files, preview):
    installed("node", "npm", "pnpm", "python3")
    settings, output = detect(files)
    assert (settings.preview, "  preview: " in output) == (preview, bool(preview))
