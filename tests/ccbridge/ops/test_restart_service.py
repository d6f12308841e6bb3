import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from ccbridge.ops import service, service_manager
from tests.support.commands import refused, run
from tests.support.helpers import write

# As with the real one, `bootout` returns before the agent has gone: here, three calls before.
LAUNCHCTL = """\
cd "$HOME"
echo "$@" >> calls
if [ -e leaving ]; then
    echo >> leaving
    [ "$(wc -l < leaving)" -lt 4 ] || rm leaving loaded
fi
case $1 in
bootout) [ -e loaded ] && touch leaving || exit 3;;
print) [ -e loaded ] || exit 113;;
bootstrap) [ ! -e loaded ] && cp "$3" loaded || { echo "5: Input/output error" >&2; exit 5; };;
esac"""


@pytest.fixture
def on(monkeypatch):
    def switch(platform):
        for module in (service, service_manager):
            monkeypatch.setattr(module, "sys", SimpleNamespace(platform=platform))

    return switch


def test_launchd_gets_the_new_file_once_the_old_agent_has_gone(on, stand_in, settings):
    on("darwin")
    stand_in("launchctl", LAUNCHCTL)
    with refused("install_service"):
        run("restart_service")
    for port in ("8100", "8200"):
        settings.SERVICE_ENVIRONMENT["CCBRIDGE_PORT"] = port
        run("install_service")
        assert "starting" in run("restart_service")
        assert port in (Path.home() / "loaded").read_text()
    calls = (Path.home() / "calls").read_text().splitlines()
    loads = [call for call in calls if call.startswith("bootstrap")]
    assert loads == [f"bootstrap gui/{os.getuid()} {service.agent_path()}"] * 2


def test_a_refusal_by_launchd_is_one_sentence(on, stand_in, monkeypatch):
    on("darwin")
    monkeypatch.setattr(service_manager, "_LOAD_SECONDS", 0)
    stand_in("launchctl", "printf 'Bootstrap failed: 125:\\nDomain does not support it' >&2; exit 125")
    run("install_service")
    with refused("Domain does not support", "desktop"):
        run("restart_service")


def test_systemd_reads_the_unit_again_and_restarts_it(on, stand_in, settings):
    on("linux")
    write(Path.home(), {".config/systemd/user/ccbridge.service": ""})
    program = stand_in("systemctl", 'echo "$@" >> "$HOME/calls"')
    run("restart_service")
    assert (Path.home() / "calls").read_text() == "--user daemon-reload\n--user restart ccbridge\n"

    program.unlink()
    settings.SERVICE_ENVIRONMENT["PATH"] = str(program.parent)
    with refused("systemctl did not run"):
        run("restart_service")
