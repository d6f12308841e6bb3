"""This module is the only place that starts Claude Code, `setup` and `check`."""

import importlib.util
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from ccbridge.core import paths, posix_sessions, processes
from ccbridge.core.env_file import BadEnvFile, read_env_file
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from repos.context import WorkspaceContext
from repos.policy.presets import tables_in

_INHERITED = re.compile(
    r"PATH|HOME|USER|LOGNAME|SHELL|TMPDIR|TZ|LANG|LANGUAGE|LC_\w+|(?i:(https?|all|no)_proxy)"
    r"|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(REQUESTS|CURL)_CA_BUNDLE|GIT_SSL_CAINFO"
)
# A stray API key would change who pays, so not even `env_pass` lets these through.
NEVER_INHERITED = ("ANTHROPIC_", "CLAUDE_")
FORGE_TOKEN = "CCBRIDGE_FORGE_TOKEN"
SUBSCRIPTION_TYPE = "CLAUDE_CODE_SUBSCRIPTION_TYPE"
_OUTPUT_BYTES = 20_000


def inherited_environment() -> dict[str, str]:
    return {name: value for name, value in settings.SERVICE_ENVIRONMENT.items() if _INHERITED.fullmatch(name)}


def repo_variables(context: WorkspaceContext) -> dict[str, str]:
    """Returns the variables that the repo's `env_pass` and `env` give a job."""
    repo, service = context.settings, settings.SERVICE_ENVIRONMENT
    passed = [name for name in repo.env_pass if name in service and not name.startswith(NEVER_INHERITED)]
    return {**{name: service[name] for name in passed if name != FORGE_TOKEN}, **repo.env}


def claude_variables() -> dict[str, str]:
    """Returns the variables that `claude.env` sets."""
    try:
        values = read_env_file(paths.claude_env())
    except BadEnvFile as problem:
        raise Refusal("setup", str(problem)) from None
    if plan := values.get(SUBSCRIPTION_TYPE):  # Claude Code takes "Max" for no plan at all.
        values[SUBSCRIPTION_TYPE] = plan.lower()
    return {name: value for name, value in values.items() if value}


def claude_program() -> Path:
    if settings.CLAUDE_PATH:
        found = shutil.which(
            Path(settings.CLAUDE_PATH).expanduser(), path=inherited_environment().get("PATH")
        )
    else:
        sdk = importlib.util.find_spec("claude_agent_sdk")
        found = (
            shutil.which(Path(sdk.origin).with_name("_bundled") / "claude") if sdk and sdk.origin else None
        )
    if not found:
        raise Refusal("setup", _("Claude Code was not found; set CCBRIDGE_CLAUDE_PATH to its executable."))
    return Path(found)


@dataclass(frozen=True)
class ClaudeStart:
    executable: Path
    environment: dict[str, str]
    """This is the whole environment: nothing else may be inherited."""

    @property
    def config_folder(self) -> Path:
        """Returns the folder where Claude Code keeps its transcripts."""
        home = self.environment.get("HOME") or Path.home()
        return Path(self.environment.get("CLAUDE_CONFIG_DIR") or Path(home, ".claude"))


@dataclass(frozen=True)
class Finished:
    ok: bool
    output: str


class Launcher:
    """Starts a job's programs with an allow-listed environment. The sandbox is a subclass."""

    def __init__(self, context: WorkspaceContext, cwd: Path, git_variables: Mapping[str, str]) -> None:
        self.context = context
        self.cwd = cwd
        self.git_variables = git_variables

    @property
    def session_records(self) -> Path | None:
        """Returns the folder in which the job's shells record their POSIX sessions, if they must."""
        return posix_sessions.folder_of(self.context.key)

    def environment(self) -> dict[str, str]:
        return {
            **inherited_environment(),
            **self.home_variables(),
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_EDITOR": "true",
            **repo_variables(self.context),
            **self._virtualenv_path(),
            **self.git_variables,
            # A job may be working on cc-bridge itself.
            "CCBRIDGE_HOME": str(self.context.scratch / "ccbridge-home"),
            processes.MARK: self.context.key,
        }

    def home_variables(self) -> dict[str, str]:
        return {}

    @property
    def virtualenv_bin(self) -> Path | None:
        """Returns the folder that the python preset puts first on PATH, so that `pytest` is the job's own."""
        return self.cwd / ".venv" / "bin" if "python" in tables_in(self.context.settings.allow) else None

    def _virtualenv_path(self) -> dict[str, str]:
        # A sandbox is itself started with this PATH, so nothing that the job can write may be on it.
        if self.context.sandboxed or not self.virtualenv_bin:
            return {}
        path = self.context.settings.env.get("PATH") or inherited_environment().get("PATH", os.defpath)
        return {"PATH": f"{self.virtualenv_bin}{os.pathsep}{path}"}

    def wrap(self, command: Sequence[str]) -> list[str]:
        return list(command)

    def claude(self, *readable: Path) -> ClaudeStart:
        """Returns how to start Claude Code, which must be able to read the paths in `readable`."""
        environment = {**self.environment(), **claude_variables(), processes.MARK: self.context.key}
        return ClaudeStart(claude_program(), environment)

    def shell(self, command: str) -> Finished:
        """Runs `setup` or `check` within the repo's time limit, and returns the end of its output."""
        minutes = self.context.settings.bash_max_minutes
        # A file, not a pipe: a child that outlives the command would keep a pipe open.
        with tempfile.TemporaryFile(dir=self.context.folder) as output:
            child = subprocess.Popen(
                self.wrap([shutil.which("bash") or "/bin/sh", "-c", command]),
                cwd=self.cwd,
                env=self.environment(),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            posix_sessions.record(self.context.key, child.pid)
            try:
                ending = f"(exit code {child.wait(minutes * 60)})"
            except subprocess.TimeoutExpired:
                processes.end_tree(child.pid)
                child.wait()
                ending = f"(stopped after {minutes:g} minutes, the repo's bash_max_minutes)"
            output.seek(max(0, output.seek(0, os.SEEK_END) - _OUTPUT_BYTES))
            text = output.read(_OUTPUT_BYTES).decode(errors="replace").strip()
        ok = ending == "(exit code 0)"
        return Finished(ok, text if ok else f"{text}\n{ending}".strip())
