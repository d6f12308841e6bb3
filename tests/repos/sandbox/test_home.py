"""A job has a throwaway home folder, in which its grants show and their credentials do not."""

import subprocess
import sys

import pytest

from ccbridge.core.actors import OWNER
from jobs.models import Job, Status
from jobs.services.cleanup import clean_up
from jobs.services.deletion import delete_job
from repos.workspaces.merge_check import check_merge
from tests.repos.sandbox.support import attempt, contents, run
from tests.support.helpers import git, write

MODES = ["worktree", "direct", "staged"]
LOGIN = "https://me:decoy@registry.example/simple"
CREDENTIALS = {
    ".cargo/credentials.toml": "decoy",
    ".cargo/credentials": "decoy",
    ".nvm/.npmrc": "decoy",
    ".nvm/versions/node/v22/etc/npmrc": "decoy",
    ".local/share/uv/credentials/credentials.toml": "decoy",
    ".config/pip/pip.conf": "decoy",
    ".config/pypoetry/auth.toml": "decoy",
    ".config/gh/hosts.yml": "decoy",
    ".config/uv/uv.toml": f'index-url = "{LOGIN}"',
    ".pyenv/versions/3.12.1/pip.conf": "decoy",
    ".npmrc": "//registry.example/:_authToken=decoy",
    ".pypirc": "decoy",
    "elsewhere/node/etc/npmrc": "decoy",
    "elsewhere/cargo/credentials.toml": "decoy",
}
NEIGHBOURS = (
    ".cargo/bin/cargo",
    ".cargo/config.toml",
    ".config/pip/notes",
    ".local/share/uv/python/a",
    ".yarnrc",
)


@pytest.mark.parametrize("mode", MODES)
def test_the_home_is_writable_the_jobs_own_and_goes_with_cleanup(make_repo, key, make_job, home, mode):
    write(home, {".local/tools/run": "tool", ".profile": "mine"})
    (home / "shortcut").symlink_to(".local/tools")
    repo, before = make_repo(mode=mode, sandbox=True, sandbox_read=["~/shortcut"]), contents(home)
    job, other = (make_job(repo, prepared=True, inputs=["README.md"]) for _ in range(2))
    run(job, "mkdir -p ~/.npm ~/.local/state && echo one > ~/.npm/a && echo two > ~/.local/state/b")
    assert run(job, "cat ~/.npm/a ~/.local/state/b $HOME/shortcut/run; chmod 0 ~/.npm") == "one\ntwo\ntool"
    assert not attempt(job, "cat ~/.profile").ok and not attempt(job, "touch ~/shortcut/run").ok
    assert not attempt(other, "test -e ~/.npm").ok
    assert contents(home) == before

    Job.objects.update(status=Status.DONE)
    stored, others = (each.workspace().context.own_home for each in (job, other))
    clean_up(days=0, dry_run=True, by=OWNER)
    assert stored.exists() and others.exists()
    delete_job(job_id=other.pk, by=OWNER)
    clean_up(days=0, by=OWNER)
    assert not stored.exists() and not others.exists()


def test_setup_and_the_check_of_a_merge_have_a_home(make_repo, key, make_job, home):
    repo = make_repo(sandbox=True, setup="mkdir ~/.made", check_command="test -d ~/.made")
    job = make_job(repo, prepared=True)
    run(job, "test -d ~/.made")
    head, tree = git(repo.path, "rev-parse", "HEAD", "HEAD^{tree}").split()
    assert check_merge(job.workspace().context, head=head, base=head, tree=tree).ok
    assert not (home / ".made").exists()


def test_what_a_job_left_in_the_place_of_a_later_grant_is_not_followed(repo, make_job, home, tmp_path):
    write(home, {"a/tools/run": "a", "b/run": "b", "c": "c"})
    job, outside = make_job(repo, prepared=True), tmp_path / "outside"
    outside.mkdir()
    run(job, f"ln -s {outside} ~/a && touch ~/b && mkdir ~/c")
    repo.sandbox_read = ["~/a/tools", "~/b", "~/c"]
    repo.save()
    job.refresh_from_db()
    assert run(job, "cat ~/a/tools/run ~/b/run ~/c") == "abc"
    assert list(outside.iterdir()) == []
    assert sys.platform != "linux" or not attempt(job, "mv ~/a ~/moved").ok


@pytest.mark.parametrize("setting", ["sandbox_read", "sandbox_write", "read_only_paths"])
def test_no_grant_opens_a_credentials_file(make_repo, key, make_job, home, settings, sandboxed, setting):
    write(home, {**CREDENTIALS, **dict.fromkeys(NEIGHBOURS, "plain\n"), "dotfiles/netrc": "decoy"})
    (home / ".netrc").symlink_to("dotfiles/netrc")
    settings.SERVICE_ENVIRONMENT["CARGO_HOME"] = str(home / "elsewhere/cargo")
    folders = [
        ".cargo",
        ".nvm",
        ".local",
        ".config",
        ".config/gh/hosts.yml",
        ".pyenv",
        "dotfiles",
        "elsewhere",
    ]
    grants = {"sandbox_read": ["~/elsewhere/node"]}
    grants[setting] = [
        *grants.get(setting, []),
        *(f"~/{name}" for name in (*folders, ".npmrc", ".pypirc", ".yarnrc")),
    ]
    job = make_job(make_repo(sandbox=sandboxed, **grants), prepared=True)
    names = [*CREDENTIALS, "dotfiles/netrc"]
    moved = "mv ~/.config/pip ~/.config/moved; ln ~/.cargo/credentials ~/.cargo/same" if sandboxed else ""
    assert run(job, f"cd; cat {' '.join(NEIGHBOURS)}").split() == ["plain"] * len(NEIGHBOURS)
    attempt(job, moved)
    read = attempt(
        job, f"cd; grep -ls decoy {' '.join(names)} .cargo/same .config/moved/pip.conf; true"
    ).output
    assert read.split() == ([] if sandboxed else names)
    assert attempt(job, "mkdir ~/.cargo/registry").ok is (setting == "sandbox_write" or not sandboxed)
    assert (home / ".cargo/credentials.toml").read_text() == "decoy"


def test_a_login_saved_while_the_job_runs_stays_hidden(make_repo, key, make_job, home):
    write(home, {".cargo/bin/cargo": "plain"})
    job = make_job(make_repo(sandbox=True, sandbox_read=["~/.cargo"]), prepared=True)
    launcher, script = (
        job.workspace().launcher(),
        "echo; read go; cat ~/.cargo/bin/cargo ~/.cargo/credentials.toml",
    )
    command = launcher.wrap(["sh", "-c", script])
    with subprocess.Popen(
        command, env=launcher.environment(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:
        child.stdout.readline()
        write(home, {".cargo/credentials.toml": "decoy"})
        assert child.communicate("\n")[0] == "plain"
