import pytest

from tests.support.helpers import git, write

OWN_CONFIG = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "own.key", "GIT_CONFIG_VALUE_0": "kept"}


def program(path, text):
    write(path.parent, {path.name: f"#!/bin/sh\n{text}\n"})
    path.chmod(0o755)
    return str(path)


def prepared(job):
    job.workspace().prepare(job.remember)
    return job.workspace()


@pytest.mark.parametrize("source", ["none", "env", "env_pass"])
def test_a_script_does_not_reach_the_owners_signer(make_repo, make_job, tmp_path, settings, source):
    settings.SERVICE_ENVIRONMENT = {**settings.SERVICE_ENVIRONMENT, **OWN_CONFIG}
    repo = make_repo(**{"env": {"env": OWN_CONFIG}, "env_pass": {"env_pass": [*OWN_CONFIG]}}.get(source, {}))
    signer = program(tmp_path / "signer", f"touch {tmp_path}/called; exit 1")
    for name in ("gpg.program", "gpg.openpgp.program", "gpg.ssh.program", "gpg.x509.program"):
        git(repo.path, "config", name, signer)
    for name in ("commit.gpgSign", "tag.gpgSign", "tag.forceSignAnnotated"):
        git(repo.path, "config", name, "true")
    shell = prepared(make_job(repo)).launcher().shell
    for kind in ("openpgp", "ssh", "x509"):
        assert not shell(f"git -c gpg.format={kind} commit --allow-empty -Skey -m x").ok
    assert not (tmp_path / "called").exists()
    assert shell("git commit --allow-empty -m x && git tag -m x v1").ok
    assert shell("git config own.key").ok == (source != "none")


def test_the_virtualenv_is_on_path_only_for_the_jobs_programs_in_the_sandbox(make_repo, make_job, data_dir):
    (data_dir / "claude.env").write_text("ANTHROPIC_API_KEY=dummy\n")
    workspace = prepared(make_job(make_repo(sandbox=True, allow=["preset:python"])))
    for name in ("pytest", "git", "bwrap", "sh"):
        program(workspace.path / ".venv/bin" / name, f"echo own {name}")
    launcher = workspace.launcher()
    assert launcher.shell("pytest").output == "own pytest"
    claude, folder = launcher.claude(), str(workspace.path / ".venv/bin")
    assert folder in claude.executable.read_text()
    assert folder not in launcher.environment()["PATH"] + claude.environment["PATH"]
    assert workspace.git.run("version").text.startswith("git version")
