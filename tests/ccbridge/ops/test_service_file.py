import plistlib
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from ccbridge.ops import service
from tests.support.commands import Installation, refused, run
from tests.support.helpers import write

ODD_PATH = '/opt/道具 100%/a"b\\c:/usr/bin'


@pytest.fixture
def on(monkeypatch, settings):
    settings.SERVICE_ENVIRONMENT.update(
        PATH=ODD_PATH,
        CCBRIDGE_PORT="8100",
        GNUPGHOME="/keys",
        SSH_AUTH_SOCK="/tmp/gone-with-the-shell",
        ANTHROPIC_API_KEY="sk-secret",
        AWS_SECRET_ACCESS_KEY="sk-secret",
    )
    return lambda platform: monkeypatch.setattr(service, "sys", SimpleNamespace(platform=platform))


def test_the_launchd_agent_keeps_runners_alive_and_carries_the_path(on, data_dir):
    on("darwin")
    printed = run("install_service")
    file = Path.home() / "Library/LaunchAgents/local.ccbridge.plist"
    agent = plistlib.loads(file.read_bytes())
    assert agent["ProgramArguments"] == [sys.executable, "-P", "-m", "ccbridge", "serve"]
    assert agent["AbandonProcessGroup"] is agent["KeepAlive"] is agent["RunAtLoad"] is True
    assert agent["StandardOutPath"] == str(data_dir / "logs/service.log")
    expected = {
        "PATH": ODD_PATH,
        "CCBRIDGE_HOME": str(data_dir),
        "CCBRIDGE_PORT": "8100",
        "GNUPGHOME": "/keys",
    }
    assert expected.items() <= agent["EnvironmentVariables"].items()
    assert printed.splitlines()[-1].strip() == "ccbridge restart_service"


def test_the_systemd_unit_keeps_runners_alive_and_carries_the_path(on):
    on("linux")
    assert "systemctl --user" in run("install_service")
    file = Path.home() / ".config/systemd/user/ccbridge.service"
    lines = file.read_text().splitlines()
    assert {"KillMode=process", "Restart=always", "WantedBy=default.target"} <= set(lines)
    assert r'Environment="PATH=/opt/道具 100%%/a\"b\\c:/usr/bin"' in lines
    assert file.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("platform", ["darwin", "linux"])
def test_print_writes_nothing_and_shows_no_stray_secret(on, platform):
    on(platform)
    printed = run("install_service", "--print")
    assert "CCBRIDGE_PORT" in printed
    assert not any(word in printed for word in ("sk-secret", "SSH_AUTH_SOCK"))
    assert list(Path.home().iterdir()) == []


def test_an_edited_file_is_kept(on):
    on("linux")
    write(Path.home(), {".config/systemd/user/ccbridge.service": "edited"})
    assert "Kept" in run("install_service")
    assert "Kept" not in run("install_service")
    assert (Path.home() / ".config/systemd/user/ccbridge.service.previous").read_text() == "edited"


def test_what_cannot_be_written_is_refused(on, settings):
    on("linux")
    write(Path.home(), {".config": "a file"})
    with refused("was not written"):
        run("install_service")
    settings.SERVICE_ENVIRONMENT["PATH"] = "/\udcff"
    with refused("PATH", "not UTF-8"):
        run("install_service", "--print")


def test_the_installed_service_still_follows_dot_env(tmp_path):
    here = Installation(tmp_path)
    write(here.data, {".env": "CCBRIDGE_PORT=8100"})
    printed = here.run("install_service", "--print")
    assert str(here.data) in printed
    assert not any(name in printed for name in ("CCBRIDGE_PORT", "CCBRIDGE_SETTINGS_OF"))
