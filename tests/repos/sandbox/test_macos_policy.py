"""These tests read the policy that we generate for macOS. They do not show that macOS enforces it."""

import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.core.management import call_command

from ccbridge.core.errors import Refusal
from jobs.models import Routine
from repos.sandbox import backends
from repos.sandbox.safehouse import SANDBOX_EXEC
from tests.repos.sandbox import seatbelt
from tests.support.helpers import write

READ, WRITE, RENAME = "file-read-data", "file-write-data", "file-write-unlink"
# Stands in for Safehouse, with grants that are wider than its own.
SAFEHOUSE = """#!/bin/sh
echo "$@" >> "$HOME/safehouse-calls"
case "$*" in *--enable=typo*) echo 'Unknown feature: typo' >&2; exit 1;; esac
cat <<END
(version 1)
(deny default)
(allow file-read* (subpath "/usr") (subpath "$HOME") (subpath "/private/tmp"))
(allow file-write* (subpath "$HOME") (subpath "/private/tmp"))
(allow lsopen)
(allow network-outbound)
END
"""


@pytest.fixture(autouse=True)
def on_a_mac(monkeypatch, settings, home):
    write(home, {"bin/safehouse": SAFEHOUSE})
    (home / "bin/safehouse").chmod(0o755)
    settings.SERVICE_ENVIRONMENT["PATH"] = f"{home}/bin:{settings.SERVICE_ENVIRONMENT['PATH']}"
    settings.DATA_DIR, settings.PORT = home / ".ccbridge", 8123
    monkeypatch.setattr(backends, "sys", SimpleNamespace(platform="darwin"))


def policy(job):
    program, option, file, *command = job.workspace().launcher().wrap(["true"])
    assert (program, option, command) == (SANDBOX_EXEC, "-f", ["true"])
    with open(file, encoding="utf-8") as text:  # noqa: PTH123
        rules = seatbelt.parse(text.read())
    assert not seatbelt.allows(rules, WRITE, file)
    return rules


def rights(rules, *paths):
    return [
        "r" * seatbelt.allows(rules, READ, path) + "w" * seatbelt.allows(rules, WRITE, path) for path in paths
    ]


def test_a_worktree_job_gets_its_grants_and_our_denials_come_after_safehouses(make_repo, make_job, home):
    repo = make_repo('a "曲" (\\)', sandbox=True, read_only_paths=["~/audio"], extra_paths=["~/audio/out"])
    job, data = make_job(repo), home / ".ccbridge"
    rules, work = policy(job), job.workspace().path
    assert rights(rules, work / "a", work / ".git/index", home / "audio/out/mix") == ["rw"] * 3
    assert rights(rules, home / "audio/take", f"{repo.path}/.git/objects/pack/a", "/usr/bin/git") == ["r"] * 3
    secrets = [
        home / name for name in (".ssh/config", ".aws/credentials", ".claude.json", ".npmrc", ".config/gh/a")
    ]
    secrets += [data / name for name in ("db.sqlite3", "claude.env", "jobs/99-other/work/a")]
    secrets += [
        f"{repo.path}/{name}" for name in (".env", ".git/config", ".git/refs/heads/main", ".git/hooks/a")
    ]
    assert set(rights(rules, *secrets, "/private/tmp/a")) == {""}
    assert not any(
        seatbelt.allows(rules, RENAME, path) for path in (work, home / "audio/out", home / ".zshrc")
    )
    assert seatbelt.allows(rules, "file-read-metadata", work.parent)
    assert not seatbelt.allows(rules, "lsopen")
    assert not seatbelt.allows(rules, "network-outbound", "localhost:8123")
    assert seatbelt.allows(rules, "network-outbound", "localhost:443")


def test_a_direct_job_may_commit_but_not_write_what_git_would_run(make_repo, make_job):
    repo = make_repo(mode="direct", sandbox=True, human_queue="state/human-queue.md")
    rules, git = policy(make_job(repo)), f"{repo.path}/.git"
    assert set(
        rights(rules, *(f"{git}/{name}" for name in ("index", "objects/ab/c", "refs/heads/main")))
    ) == {"rw"}
    closed = [
        "config",
        "config.worktree",
        "hooks/a",
        "commondir",
        "modules/a/config",
        "worktrees/a/commondir",
    ]
    assert set(rights(rules, *(f"{git}/{name}" for name in closed), f"{repo.path}/state/human-queue.md")) == {
        "r"
    }
    assert not any(seatbelt.allows(rules, RENAME, path) for path in (git, f"{repo.path}/state"))


def test_a_staged_job_has_its_inputs_and_out_but_not_the_repo(make_repo, make_job):
    job = make_job(make_repo(mode="staged", sandbox=True))
    work = job.workspace().path
    paths = (work / "in/a", work / "manifest.json", work / "out/a", f"{job.repo.path}/README.md")
    assert rights(policy(job), *paths) == ["r", "r", "rw", ""]


def test_a_repo_can_widen_the_policy_but_not_to_keys_or_bridge_data(make_repo, make_job, home):
    write(home, {"mine.sb": '\ufeff(allow file-read* (subpath "/"))\r\n; no line end'})
    job = make_job(make_repo(sandbox=True, sandbox_profile="~/mine.sb", sandbox_enable=["xcode", "docker"]))
    paths = ("/Volumes/Samples/a", home / ".ssh/id", home / ".ccbridge/secret_key", home / "mine.sb")
    assert rights(policy(job), *paths) == ["r", "", "", "r"]
    policy(job)
    assert (home / "safehouse-calls").read_text() == "--stdout --workdir= --enable=xcode --enable=docker\n"
    assert '(allow file-read* (subpath "/"))' in call_command("sandbox_policy", "app")


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        ({"sandbox_enable": ["typo"]}, "Unknown feature: typo"),
        ({"sandbox_profile": "gone.sb"}, "sandbox_profile"),
    ],
)
def test_a_policy_that_cannot_be_made_names_the_fix(make_repo, make_job, options, fix):
    with pytest.raises(Refusal, match=fix) as caught:
        policy(make_job(make_repo(sandbox=True, **options)))
    assert caught.value.code == "sandbox"


def test_a_missing_safehouse_says_what_to_install(settings, tmp_path):
    settings.SERVICE_ENVIRONMENT["PATH"] = str(tmp_path)
    with pytest.raises(Refusal, match="brew install"):
        backends.probe()


def test_a_job_has_a_home_with_links_to_its_grants_but_not_their_credentials(
    make_repo, make_job, home, tmp_path
):
    write(home, {".cargo/bin/cargo": "", ".local/share/uv/python/a": ""})
    job = make_job(make_repo(sandbox=True, sandbox_write=["~/.cargo"], sandbox_read=["~/.local/share/uv"]))
    variables = job.workspace().launcher().environment()
    own, outside = Path(variables["HOME"]), tmp_path / "outside"
    outside.mkdir(), own.mkdir(parents=True), (own / ".local").symlink_to(outside)
    rules = policy(job)
    assert own.parent == job.workspace().context.folder and list(outside.iterdir()) == []
    assert variables["UV_PYTHON_INSTALL_DIR"] == f"{home}/.local/share/uv/python"
    names = (".npm/a", ".cargo/bin/cargo", ".local/share/uv/python/a")
    assert rights(rules, *((own / name).resolve() for name in names)) == ["rw", "rw", "r"]
    assert (own / ".cargo/bin/cargo").exists() and not seatbelt.allows(rules, RENAME, own)
    logins = (".cargo/credentials.toml", ".local/share/uv/credentials/credentials.toml")
    assert rights(rules, *((own / name).resolve() for name in logins)) == ["", ""]


def test_zsh_keeps_its_heredocs_where_the_policy_lets_it_write(make_repo, make_job):
    job = make_job(make_repo(sandbox=True))
    environment = job.workspace().launcher().environment()
    temporary = Path(environment["TMPDIR"])
    temporary.mkdir(parents=True)
    assert rights(policy(job), "/private/tmp/zsh1", f"{environment['TMPPREFIX']}1") == ["", "rw"]

    def heredoc(variables):
        only_writable = ["bwrap", "--ro-bind", "/", "/", "--bind", temporary, temporary]
        command = [*only_writable, "zsh", "-fc", "cat <<END\nkept\nEND"]
        return subprocess.run(command, env=variables, capture_output=True, text=True)

    assert heredoc(environment).stdout == "kept\n"
    del environment["TMPPREFIX"]
    assert "here document" in heredoc(environment).stderr


def test_a_job_may_record_its_own_sessions_and_no_others(make_repo, make_job):
    repo = make_repo(sandbox=True)
    job, other = make_job(repo), make_job(repo)
    records = [each.workspace().launcher().session_records / "123" for each in (job, other)]
    assert rights(policy(job), *records) == ["rw", ""]


def test_a_tick_may_write_the_files_that_replace_its_memory_and_no_other(make_repo, make_job):
    repo = make_repo(sandbox=True, human_queue="state (a)/queue.md", memory_file="state (a)/memory.md")
    rules = policy(make_job(repo, routine=Routine.objects.create(name="Daily", repo=repo)))
    names = ["memory.md", "memory.md.tmp.12", ".!345!memory.md", "sedAb3dEf", "queue.md", "notes.md"]
    assert [
        name for name in names if seatbelt.allows(rules, WRITE, f"{repo.path}/state (a)/{name}")
    ] == names[:4]
