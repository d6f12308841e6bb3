"""Tests which grants are suggested. The programs are scripts, laid out as their installers do it."""

import os
import re

import pytest

from ccbridge.core.actors import OWNER
from ccbridge.core.tokens import create_token
from ccbridge.ops.doctor.checkouts import check_repos
from repos.detection import hidden_toolchains
from repos.settings import settings_of
from tests.repos.sandbox.support import attempt
from tests.support.bridge import PROJECT
from tests.support.commands import run
from tests.support.helpers import write

NODE, VENV = ".nvm/versions/node/v22.11.0", ".local/share/pipx/venvs/poetry"
# Each is the program on PATH, then the file that it runs or links to, then any other files.
IN_THE_MANUAL = {
    "pyenv": (".pyenv/shims/python3", ".pyenv/versions/3.12.1/bin/python3"),
    "nvm": (
        f"{NODE}/bin/npm",
        f"{NODE}/lib/node_modules/npm/bin/npm-cli.js",
        ".nvm/versions/node/v18/bin/node",
    ),
    "uv": (
        ".local/bin/uv",
        ".local/share/uv/python/3.13/bin/python",
        ".local/bin/private",
        ".local/lib/python3/a",
    ),
    "rustup": (".cargo/bin/cargo", ".rustup/toolchains/stable/bin/cargo", ".cargo/credentials.toml"),
}


@pytest.fixture
def home(data_dir):
    (data_dir / "claude.env").write_text("ANTHROPIC_API_KEY=dummy\n")
    return data_dir.parent / "home"


@pytest.fixture
def install(home, settings):
    def install(program, target, *others, link=False):
        write(home, {**dict.fromkeys(others, ""), target: "#!/bin/sh\necho mine\n"})
        (home / target).chmod(0o755)
        write(home, {program: f'#!/bin/sh\nexec "$HOME/{target}"\n'})
        (home / program).chmod(0o755)
        if link:
            (home / program).unlink()
            (home / program).symlink_to(home / target)
        settings.SERVICE_ENVIRONMENT["PATH"] = f"{(home / program).parent}:{os.defpath}"
        return (home / program).name

    return install


def warnings():
    return [finding.text for finding in check_repos() if finding.level == "warn"]


@pytest.mark.parametrize("manager", IN_THE_MANUAL)
def test_doctor_and_detect_give_the_grants_that_the_manual_lists(install, make_repo, make_job, manager):
    row = re.search(rf"(?m)^\| {manager} \|(.*)", (PROJECT / "docs/sandbox.md").read_text())[1]
    grants, program = re.findall("`(.+?)`", row), install(*IN_THE_MANUAL[manager])
    repo = make_repo(sandbox=True, sandbox_read=["/usr/share"])
    job = make_job(repo, prepared=True)
    assert attempt(job, f"{program} --version").output != "mine"
    (warning,) = warnings()
    assert f"hides your {program}," in warning and f"Add {', '.join(grants)} to sandbox_read" in warning

    assert grants[0] in run("add_repo", repo.path, "--detect")
    job.refresh_from_db()
    assert job.repo.sandbox_read == ["/usr/share", *grants] and warnings() == []
    assert attempt(job, f"{program} --version").output == "mine"


@pytest.mark.parametrize(
    ("files", "grants"),
    [
        ((".local/bin/poetry", f"{VENV}/bin/poetry", f"{VENV}/pyvenv.cfg"), [VENV, ".local/bin/poetry"]),
        (("bin/node", "conda/envs/a/bin/node", "conda/envs/a/conda-meta/a"), ["conda/envs/a", "bin/node"]),
        ((".local/bin/yarn", ".local/lib/node_modules/yarn/bin/yarn"), [".local/lib", ".local/bin/yarn"]),
        (("bin/render", "code/other/bin/render", "code/other/lib/a"), ["bin/render"]),
        ((".local/share/mise/shims/go", ".local/bin/mise"), [".local/share/mise", ".local/bin/mise"]),
    ],
)
def test_a_link_is_followed_to_its_installation(install, make_repo, make_job, files, grants):
    program = install(*files, link=True)
    repo = make_repo(sandbox=True, check_command="cd a && CI=1 render all")
    repo.sandbox_read = list(hidden_toolchains(settings_of(repo)).grants)
    repo.save()
    assert repo.sandbox_read == [f"~/{name}" for name in grants]
    assert hidden_toolchains(settings_of(repo)) is None
    assert attempt(make_job(repo, prepared=True), program).output == "mine"


def test_nothing_is_suggested_without_the_sandbox_or_among_keys(install, make_repo):
    install(*IN_THE_MANUAL["pyenv"])
    assert hidden_toolchains(settings_of(make_repo("bare"))) is None
    install(".ssh/shims/node", ".ssh/node")
    assert hidden_toolchains(settings_of(make_repo(sandbox=True))) is None


def test_a_link_that_a_job_could_have_made_suggests_nothing(install, make_repo):
    install(".local/bin/node", "private/bin/node", "private/conda-meta/a", link=True)
    assert hidden_toolchains(settings_of(make_repo("read", sandbox=True))).grants[0] == "~/private"
    assert hidden_toolchains(settings_of(make_repo(sandbox=True, sandbox_write=["~/.local/bin"]))) is None


def test_one_tap_on_the_repo_page_grants_what_it_showed_and_no_more(install, make_repo, owner):
    install(*IN_THE_MANUAL["rustup"])
    repo = make_repo(sandbox=True)
    page, tap = (f"/admin/repos/repo/{repo.pk}/{rest}/" for rest in ("change", "toolchains"))
    shown = re.findall('name="folder" value="(.*?)"', owner.get(page).text)
    assert "no longer suggested" in owner.post(tap, {"folder": "~/Documents"}, follow=True).text
    assert "hidden-toolchains" not in owner.post(tap, {"folder": [*shown, "~/Documents"]}, follow=True).text
    repo.refresh_from_db()
    assert repo.sandbox_read == shown == ["~/.cargo/bin", "~/.rustup"]


def test_rest_gives_the_suggestion_too(install, make_repo, client):
    install(*IN_THE_MANUAL["rustup"])
    headers = {"Authorization": f"Bearer {create_token(name='a', scopes=['read'], by=OWNER)}"}
    found = [
        client.get(f"/api/v1/repos/{repo.name}", headers=headers).json()["hidden_toolchains"]
        for repo in (make_repo("bare"), make_repo(sandbox=True))
    ]
    assert found == [None, {"programs": ["cargo"], "grants": ["~/.cargo/bin", "~/.rustup"]}]
