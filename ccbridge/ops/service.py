"""Writes the launchd agent or systemd user unit that keeps `serve` running."""

import os
import plistlib
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from ccbridge.core import paths, processes, spawning
from ccbridge.core.actors import CONFIGURE, Actor
from ccbridge.core.atomic_files import replacing
from ccbridge.core.env_file import read_env_file
from ccbridge.core.errors import Refusal, invalid
from ccbridge.settings.environment import INHERITED
from repos.git.command import owner_environment

LABEL = "local.ccbridge"
# The service manager sets these itself, and a shell's own may not outlive the shell.
_SET_BY_THE_SYSTEM = (
    *("HOME", "USER", "LOGNAME", "SHELL", "TMPDIR"),
    *("SSH_AUTH_SOCK", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"),
)
_UNIT = """\
[Unit]
Description=cc-bridge
StartLimitIntervalSec=0

[Service]
ExecStart={command}
{environment}
StandardOutput=append:{log}
StandardError=inherit
Restart=always
RestartSec=5
# Jobs outlive a restart, and one that runs out of memory does not take the others with it.
KillMode=process
OOMPolicy=continue

[Install]
WantedBy=default.target
"""


@dataclass(frozen=True)
class ServiceFile:
    path: Path
    content: str
    load_commands: tuple[str, ...]


def service_file() -> ServiceFile:
    variables = _variables()
    for name, value in variables.items():
        if not value.isprintable() and not "".join(value.split()).isprintable():
            raise invalid(f"{name} holds a control character or a byte that is not UTF-8; correct it.")
    return launchd_agent(variables) if sys.platform == "darwin" else systemd_unit(variables)


def install_service(*, by: Actor) -> list[str]:
    """Writes the file and returns lines for the owner, who loads it."""
    by.require(CONFIGURE)
    service = service_file()
    path, content, lines = service.path, service.content.encode(), []
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and path.read_bytes() != content:
            lines.append(f"Kept the earlier file as {shutil.copy2(path, f'{path}.previous')}.")
        with replacing(path) as file:
            file.write(content)
    except OSError as error:
        raise Refusal("storage", f"{path} was not written ({error.strerror}); check its folder.") from None
    commands = (f"  {command}" for command in service.load_commands)
    return [*lines, f"Wrote {path}. Stop any `ccbridge serve` that you started, then run:", *commands]


def _variables() -> dict[str, str]:
    own = {
        name: value for name, value in settings.SERVICE_ENVIRONMENT.items() if name.startswith("CCBRIDGE_")
    }
    # A copy of a value from `.env` would outrank every later edit of that file.
    in_file = read_env_file(paths.data_folder() / ".env")
    carried = {
        name: value
        for name, value in {**owner_environment(), **own}.items()
        if name not in (*_SET_BY_THE_SYSTEM, processes.MARK, INHERITED) and in_file.get(name) != value
    }
    return {
        **carried,
        "PATH": settings.SERVICE_ENVIRONMENT.get("PATH", os.defpath),
        "CCBRIDGE_HOME": str(paths.data_folder()),
        "PYTHONPATH": str(settings.PACKAGE_DIR.parent),
        "PYTHONUNBUFFERED": "1",
    }


def launchd_agent(variables: dict[str, str]) -> ServiceFile:
    log = str(paths.log_file("service"))
    agent = {
        "Label": LABEL,
        "ProgramArguments": spawning.our_command("serve"),
        "EnvironmentVariables": variables,
        "WorkingDirectory": str(paths.data_folder()),
        "StandardOutPath": log,
        "StandardErrorPath": log,
        "RunAtLoad": True,
        "KeepAlive": True,
        "AbandonProcessGroup": True,
        # Otherwise launchd throttles CPU and disk, and allows only 256 open files.
        "ProcessType": "Interactive",
        "SoftResourceLimits": {"NumberOfFiles": 10240},
    }
    return ServiceFile(agent_path(), plistlib.dumps(agent).decode(), ("ccbridge restart_service",))


def agent_path() -> Path:
    return Path.home() / "Library" / "LaunchAgents" / f"{LABEL}.plist"


def unit_path() -> Path:
    config = Path(settings.SERVICE_ENVIRONMENT.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return config / "systemd" / "user" / "ccbridge.service"


def systemd_unit(variables: dict[str, str]) -> ServiceFile:
    if "\n" in (log := str(paths.log_file("service"))):
        raise invalid("The data folder's path has a line break; set CCBRIDGE_HOME to another.")
    content = _UNIT.format(
        command=" ".join(map(_quoted, spawning.our_command("serve"))),
        environment="\n".join(f"Environment={_quoted(f'{name}={v}')}" for name, v in variables.items()),
        log=log.replace("%", "%%"),
    )
    commands = (
        "loginctl enable-linger",
        "systemctl --user daemon-reload",
        "systemctl --user enable ccbridge",
        "systemctl --user restart ccbridge",
    )
    return ServiceFile(unit_path(), content, commands)


def _quoted(word: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "%": "%%", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
    return f'"{word.translate(str.maketrans(escapes))}"'
