"""A sandbox that cannot be had fails the job as `sandbox`, and nothing runs without it."""

import sys

import pytest
from django.core.management import CommandError, call_command

from ccbridge.core.errors import Refusal
from jobs.merging import merge_blockers
from repos.sandbox import probe
from tests.repos.sandbox.support import cleaned, commits, end_run, merge, start_run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="These name bubblewrap's faults")
MODES = ["worktree", "direct", "staged"]


@pytest.fixture
def break_bwrap(settings, tmp_path):
    """Returns a function that breaks bwrap, which in turn returns one that repairs it."""

    def install():
        (folder := tmp_path / "bin").mkdir()
        (folder / "bwrap").write_text(
            "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n"
        )
        (folder / "bwrap").chmod(0o755)
        settings.SERVICE_ENVIRONMENT["PATH"] = f"{folder}:{settings.SERVICE_ENVIRONMENT['PATH']}"
        return (folder / "bwrap").unlink

    return install


def refusal(job):
    with pytest.raises(Refusal) as caught:
        start_run(job)
    assert caught.value.code == "sandbox"
    return caught.value.detail


@pytest.mark.parametrize("mode", MODES)
def test_a_broken_backend_names_the_fix_and_a_retry_works(make_repo, key, make_job, break_bwrap, home, mode):
    job = make_job(make_repo(mode=mode, sandbox=True, setup="touch ~/ran-bare; true"), inputs=["README.md"])
    repair = break_bwrap()
    assert "uid map" in (detail := refusal(job)) and "AppArmor" in detail
    with pytest.raises(Refusal, match="AppArmor"):
        probe()
    repair()
    start_run(job)
    assert probe() == "bubblewrap"
    assert not (home / "ran-bare").exists()


def test_a_missing_backend_says_what_to_install(repo, make_job, settings, tmp_path):
    settings.SERVICE_ENVIRONMENT["PATH"] = str(tmp_path)
    assert "apt install bubblewrap" in refusal(make_job(repo, mode="staged", inputs=["README.md"]))


def test_a_sandbox_that_breaks_later_loses_nothing(repo, checkout, make_job, break_bwrap):
    job = make_job(repo, prepared=True)
    sha = commits(job, "a")
    end_run(job)
    repair = break_bwrap()
    assert [each.sha for each in job.workspace().commits()] == [sha]
    assert [each.code for each in merge_blockers(job)] == ["sandbox"]
    assert "could not be checked" in cleaned(job)[0]
    assert refusal(job) and job.workspace().set_aside() == []
    repair()
    merge(job)
    assert (checkout / "a").exists()


@pytest.mark.parametrize("mode", MODES)
def test_a_job_needs_a_key_in_claude_env(make_repo, make_job, data_dir, settings, mode):
    job, file = make_job(make_repo(mode=mode, sandbox=True), inputs=["README.md"]), data_dir / "claude.env"
    settings.SERVICE_ENVIRONMENT["ANTHROPIC_API_KEY"] = "the-services-own"
    assert "claude setup-token" in (detail := refusal(job)) and str(file) in detail
    file.write_text("ANTHROPIC_API_KEY=\nANTHROPIC_BASE_URL=x\n# CLAUDE_CODE_OAUTH_TOKEN=x\n")
    assert refusal(job) == detail
    file.write_bytes(b"\xef\xbb\xbfexport CLAUDE_CODE_OAUTH_TOKEN='dummy'\r\n")
    start_run(job)


@pytest.mark.parametrize("setting", ["extra_paths", "read_only_paths", "sandbox_read", "sandbox_write"])
def test_a_grant_that_opens_the_home_folder_keys_or_bridge_data_is_refused(
    repo, make_job, data_dir, home, setting
):
    (home / "shortcut").symlink_to(data_dir)
    for path in ("~", "/", "~/.ssh", "~/.aws/sso", "~/.claude", "~/shortcut", data_dir, data_dir / "jobs"):
        setattr(repo, setting, [str(path)])
        repo.save()
        assert "name a narrower folder" in refusal(make_job(repo)), path


@pytest.mark.parametrize("mode", MODES)
def test_sandbox_policy_prints_the_grants_and_makes_nothing(make_repo, key, home, data_dir, mode):
    repo = make_repo(mode=mode, sandbox=True, extra_paths=["~/out"], read_only_paths=["~/stems"])
    text = call_command("sandbox_policy", "app")
    sections = {heading: paths for heading, *paths in (part.split("\n  ") for part in text.split("\n\n"))}
    assert {f"{home}/out", f"{data_dir}/jobs/<job>/scratch"} <= set(sections["Read and write:"])
    assert f"{home}/stems" in sections["Read only:"]
    assert {str(home), str(data_dir)} <= set(sections["Hidden:"])
    assert repo.path in sections["Read and write:" if mode == "direct" else "Hidden:"]
    assert "Network: open." in sections and "off for this repo" not in text
    assert not (data_dir / "jobs").exists() and not (home / "out").exists()


def test_sandbox_policy_says_what_is_lacking(make_repo):
    make_repo()
    text = call_command("sandbox_policy", "app")
    assert "sandbox is off for this repo" in text and "claude.env" in text
    with pytest.raises(CommandError, match="choose one of: app"):
        call_command("sandbox_policy", "nothing")
