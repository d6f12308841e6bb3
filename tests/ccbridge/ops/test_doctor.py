import io
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.core.management import CommandError, call_command

from ccbridge.core import locks, paths
from ccbridge.core.notifications.outbox import notify, send_due
from ccbridge.ops.doctor import inside, location
from jobs.models import Hold
from tests.support.commands import run
from tests.support.helpers import git, write

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def healthy(settings, stand_in, free_bytes):
    """The real Claude Code answers in test_running.py."""
    free_bytes(50 * 10**9)
    settings.CLAUDE_PATH = "claude"
    stand_in("claude", """[ "$1" = auth ] && echo '{"loggedIn": true}' || echo 2.1""")


def doctor():
    """Its lines. It exits non-zero exactly when one is a failure."""
    output, exit_code = io.StringIO(), 0
    try:
        call_command("doctor", stdout=output)
    except CommandError as error:
        exit_code = error.returncode
    lines = [" ".join(line.split()) for line in output.getvalue().splitlines()]
    assert bool(exit_code) == any(line.startswith("FAIL") for line in lines)
    return lines


def assert_says(start, *words):
    lines = doctor()
    assert any(line.startswith(start) and all(str(word) in line for word in words) for line in lines), lines


def test_a_healthy_machine_passes_and_login_is_not_overstated(make_repo):
    make_repo()
    lines = doctor()
    passed = {line.partition(":")[0].removeprefix("ok ") for line in lines if line.startswith("ok")}
    assert passed == {
        "PATH",
        "git",
        "ffmpeg",
        "Claude Code",
        "login",
        "repo app",
        "sandbox",
        "disk",
        "alerts",
    }
    assert [line.partition(":")[0] for line in lines if not line.startswith("ok")] == ["warn service"]
    assert_says("ok login", "Not proven")


@pytest.mark.parametrize(
    ("program", "script", "start", "fix"),
    [
        ("git", "echo git version 2.34.1", "FAIL git", "install git 2.38"),
        ("git", "exit 1", "FAIL git", "install git 2.38"),
        ("claude", "exit 1", "FAIL Claude Code", "CCBRIDGE_CLAUDE_PATH"),
        ("claude", """echo '{"loggedIn": false}'""", "FAIL login", "claude setup-token"),
        ("claude", "echo nonsense", "FAIL login", "gave no answer"),
    ],
)
def test_a_faulty_program_is_named_with_its_fix(stand_in, program, script, start, fix):
    stand_in(program, script)
    assert_says(start, fix)


def test_claude_code_is_asked_as_a_job_would_start_it_and_its_key_is_not_shown(stand_in, settings, data_dir):
    settings.SERVICE_ENVIRONMENT["ANTHROPIC_AUTH_TOKEN"] = "stray"
    write(data_dir, {"claude.env": "ANTHROPIC_API_KEY=sk-secret-1"})
    stand_in("claude", 'echo "[$ANTHROPIC_API_KEY][$ANTHROPIC_AUTH_TOKEN]" >&2; exit 1')
    assert_says("FAIL Claude Code", "[***][]")
    write(data_dir, {"claude.env": "sk-secret-1"})
    assert_says("FAIL Claude Code", "Line 1 of")
    settings.CLAUDE_PATH = "/no/claude"
    assert_says("FAIL Claude Code", "not found")


def test_a_login_hold_fails_whatever_claude_code_says():
    Hold.objects.bulk_create([Hold(reason="paused"), Hold(reason="usage_limit")])
    assert_says("warn queue", "paused")
    assert_says("warn queue", "usage limit")
    Hold.objects.create(reason="login")
    assert_says("FAIL login", "held", "/login")


def test_g4_each_faulty_repo_is_named(make_repo):
    shutil.rmtree(make_repo("moved").path)
    git(make_repo("detached").path, "checkout", "--detach")
    make_repo("empty", files={})
    make_repo("branch", base_branch="gone")
    make_repo("folder", extra_paths=["~/unplugged"])
    make_repo("direct", files={}, mode="direct")
    found = dict(line.split(": ", 1) for line in doctor())
    assert "no folder" in found["FAIL repo moved"]
    assert "base_branch" in found["FAIL repo detached"]
    assert "commit" in found["FAIL repo empty"]
    assert "gone" in found["FAIL repo branch"]
    assert "unplugged" in found["FAIL repo folder"]
    assert "ok repo direct" in found


def test_a_folder_that_the_system_withholds_is_named(make_repo, monkeypatch):
    """As macOS withholds Documents from a service, whatever its mode."""

    def scandir(path, real=os.scandir):
        if path == originals:
            raise PermissionError(1, "Operation not permitted")
        return real(path)

    (originals := Path.home() / "Documents").mkdir()
    make_repo(read_only_paths=["~/Documents"])
    monkeypatch.setattr(os, "scandir", scandir)
    assert_says("FAIL repo app", "read_only_paths", "not permitted", "give this user access")


def test_what_a_repo_needs_from_the_service_is_looked_for(make_repo):
    make_repo(
        setup="cd web && make", check_command="nosuchtool test", allow=["git lfs"], env_pass=["HF_TOKEN"]
    )
    assert_says("warn repo app", "Not on PATH: nosuchtool.")
    assert_says("warn repo app", "HF_TOKEN is not set")


def test_the_sandbox_is_started_and_needs_a_key(make_repo, data_dir):
    make_repo(sandbox=True)
    assert_says("ok sandbox", "starts")
    assert_says("FAIL sandbox", "claude.env")
    write(data_dir, {"claude.env": "ANTHROPIC_API_KEY=dummy"})
    assert not [line for line in doctor() if line.startswith("FAIL")]


def test_a_low_disk_and_a_bad_alert_target_fail(free_bytes, settings):
    free_bytes(10**8)
    settings.NOTIFY_URLS = ["json://127.0.0.1/", "secret-topic"]
    assert_says("FAIL disk", "0.1 GB", "cleanup")
    assert_says("FAIL alerts", "Entry 2")


def test_each_device_is_named_with_its_latest_failure(push_service):
    assert_says("ok alerts", "Off", "Notifications")
    push_service.subscribe("phone")
    assert_says("ok alerts", "Web Push to iPhone Safari")
    push_service.statuses["/phone"] = 403
    notify(key="one", title="News")
    send_due()
    assert_says("warn alerts", "iPhone Safari", "HTTP 403")


def test_a_config_file_that_changed_since_its_import_is_noticed():
    (file := Path.home() / "my repos.toml").write_text("[defaults]\nweb = true")
    run("import_config", file)
    assert not any("config" in line.partition(":")[0] for line in doctor())
    file.write_text("[defaults]\nweb = false")
    assert_says("warn config", f"ccbridge import_config '{file}'")


def test_variables_without_effect_are_named(data_dir):
    write(
        data_dir, {".env": "CCBRIDGE_PROT=1\nANTHROPIC_API_KEY=a\nHF_TOKEN=b", "claude.env": "CCBRIDGE_URL=c"}
    )
    first, second, third = (line for line in doctor() if line.startswith("warn settings"))
    assert "write CCBRIDGE_PORT" in first
    assert second.endswith("claude.env.")
    assert third.endswith("/.env.")


def test_a_service_that_does_not_answer_or_needs_a_restart_is_named(monkeypatch, data_dir):
    monkeypatch.setattr(inside, "PICKUP_SECONDS", 0)
    Hold.objects.create(reason="restart")
    write(data_dir, {"run/version": "", ".env": ""})
    os.utime(paths.run_file("version"), (0, 0))
    with locks.locked(locks.SERVE):
        assert_says("FAIL service", "did not answer")
        assert_says("FAIL queue", "restart needed")
        assert_says("warn settings", "changed since the service started")
    assert list(data_dir.glob("run/doctor-*")) == []


@pytest.mark.parametrize(
    ("more", "warns"),
    [
        ("", True),
        ("CLAUDE_CODE_SUBSCRIPTION_TYPE=gold", True),
        ("CLAUDE_CODE_SUBSCRIPTION_TYPE=Max", False),
        ("ANTHROPIC_API_KEY=dummy", False),
    ],
)
def test_a_setup_token_needs_its_plan_named(data_dir, more, warns):
    write(data_dir, {"claude.env": f"CLAUDE_CODE_OAUTH_TOKEN=dummy\n{more}"})
    assert any("Sonnet" in line and "CLAUDE_CODE_SUBSCRIPTION_TYPE" in line for line in doctor()) == warns


@pytest.mark.parametrize(
    ("platform", "folder", "warns"),
    [
        ("darwin", "Documents/code", True),
        ("darwin", "desktop", True),
        ("darwin", "Documents-old", False),
        ("linux", "Documents", False),
    ],
)
def test_a_clone_that_launchd_cannot_read_is_warned_of(settings, monkeypatch, platform, folder, warns):
    monkeypatch.setattr(location, "sys", SimpleNamespace(platform=platform))
    settings.PACKAGE_DIR = Path.home() / folder / "cc-bridge/ccbridge"
    assert any(line.startswith("warn location: cc-bridge") for line in doctor()) == warns
