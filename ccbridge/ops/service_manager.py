"""Has launchd or systemd load the service file and start `serve` afresh."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from django.conf import settings

from ccbridge.core.actors import CONFIGURE, Actor
from ccbridge.core.errors import Refusal
from ccbridge.core.text import tail
from ccbridge.ops.service import LABEL, agent_path, unit_path

_COMMAND_SECONDS = 120
_UNLOAD_SECONDS = 25  # launchd kills a service that has not stopped after 20 s.
_LOAD_SECONDS = 5

Finished = subprocess.CompletedProcess[str]


def restart_service(*, by: Actor) -> str:
    by.require(CONFIGURE)
    path = agent_path() if sys.platform == "darwin" else unit_path()
    if not path.exists():
        raise Refusal("not_installed", f"There is no {path}; run `ccbridge install_service` first.")
    if sys.platform == "darwin":
        _restart_agent(path)
    else:
        for arguments in (["daemon-reload"], ["restart", "ccbridge"]):
            _require(_run("systemctl", "--user", *arguments), "run it in a login session of this user")
    return "The service is starting; `ccbridge doctor` checks it."


def _restart_agent(path: Path) -> None:
    """Unloads the agent and loads it again, since `kickstart` would not read a file that has changed."""
    domain = f"gui/{os.getuid()}"
    _run("launchctl", "bootout", f"{domain}/{LABEL}")  # It fails if the agent is not loaded.
    # `bootout` returns before the agent has gone, and until then `bootstrap` fails with an I/O error.
    _repeat(["launchctl", "print", f"{domain}/{LABEL}"], _UNLOAD_SECONDS, until=bool)
    loaded = _repeat(
        ["launchctl", "bootstrap", domain, str(path)], _LOAD_SECONDS, until=lambda code: not code
    )
    _require(loaded, "log in on the Mac's desktop, and allow it under Login Items in System Settings")


def _repeat(command: list[str], seconds: float, *, until: Callable[[int], bool]) -> Finished:
    """Runs a command until its exit code is the wanted one, or the time is up."""
    deadline = time.monotonic() + seconds
    while not until((done := _run(*command)).returncode) and time.monotonic() < deadline:
        time.sleep(0.25)
    return done


def _run(*command: str) -> Finished:
    try:
        return subprocess.run(
            command,
            env=settings.SERVICE_ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_COMMAND_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Refusal("service", f"{command[0]} did not run ({error}); restart `serve` by hand.") from None


def _require(done: Finished, fix: str) -> None:
    if done.returncode:
        cause = tail(" ".join(done.stderr.split()), 300) or f"exit code {done.returncode}"
        raise Refusal("service", f"`{shlex.join(done.args)}` failed ({cause}); {fix}.")
