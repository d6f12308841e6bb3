"""This module starts a job's programs inside its sandbox, or not at all."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ccbridge.core import paths
from ccbridge.core.atomic_files import write_atomically
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from repos.context import WorkspaceContext
from repos.launcher import ClaudeStart, Launcher, claude_program, claude_variables, inherited_environment
from repos.sandbox.backend import digest
from repos.sandbox.backends import PROBE_COMMAND, native_backend, require_start
from repos.sandbox.grants import Grants, SandboxGrants, grants_for, home, is_within, real

_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK")
_CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
    *("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"),
)
# With another HOME, uv would tie a virtualenv that outlives the job to the job's link to this folder.
_UV_PYTHONS = ".local/share/uv/python"


def require_key() -> None:
    if claude_variables().keys().isdisjoint(_KEYS):
        detail = _(
            "A sandboxed job cannot see your Claude login; put ANTHROPIC_API_KEY, or a "
            "CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`, in %(file)s."
        )
        raise Refusal("sandbox", detail % {"file": paths.claude_env()})


def _not_set_up(error: OSError) -> Refusal:
    detail = _("The sandbox could not be set up (%(error)s); check the paths in the repo's settings.")
    return Refusal("sandbox", detail % {"error": error})


class SandboxLauncher(Launcher):
    def __init__(
        self, context: WorkspaceContext, cwd: Path, git_variables: Mapping[str, str], requested: SandboxGrants
    ) -> None:
        super().__init__(context, cwd, git_variables)
        self.requested = requested
        self.backend = native_backend()(context.folder / "sandbox", context.settings)
        self.config_folder = context.folder / "claude"

    @property
    def session_records(self) -> Path | None:
        # Bubblewrap has process ids of its own, and ends all its processes itself.
        return None if self.backend.can_mount else self.context.folder / "sessions"

    def environment(self) -> dict[str, str]:
        temporary = "/tmp" if self.backend.can_mount else str(self.context.scratch / "tmp")
        heredocs = {"TMPPREFIX": f"{temporary}/zsh"}  # zsh would use /tmp, whatever TMPDIR says.
        return {**super().environment(), "TMPDIR": temporary, "CLAUDE_CODE_TMPDIR": temporary, **heredocs}

    def home_variables(self) -> dict[str, str]:
        """Names the job's own home, unless that is mounted in the place of the owner's."""
        repo, pythons = self.context.settings, home() / _UV_PYTHONS
        if self.backend.can_mount:
            return {}
        has_pythons = is_within(pythons, (*repo.sandbox_read, *repo.sandbox_write))
        return {
            "HOME": str(self.context.own_home),
            **({"UV_PYTHON_INSTALL_DIR": str(pythons)} if has_pythons else {}),
        }

    def grants(self, *programs: Path) -> Grants:
        inherited = inherited_environment()
        certificates = [Path(inherited[name]) for name in _CERTIFICATES if name in inherited]
        own_home = [] if self.backend.can_mount else [self.context.own_home]
        sessions = filter(None, [self.session_records])
        requested = replace(
            self.requested,
            writable=(*self.requested.writable, self.config_folder, *own_home, *sessions),
            read_only=(*self.requested.read_only, *filter(Path.is_absolute, certificates), *programs),
        )
        return grants_for(self.context, requested)

    def wrap(self, command: Sequence[str], *programs: Path) -> list[str]:
        """Wraps a program of the job's. Its virtualenv joins PATH only once the sandbox has started."""
        if folder := self.virtualenv_bin:
            command = ["/bin/sh", "-c", 'export PATH="$0:$PATH"; exec "$@"', str(folder), *command]
        # `setup` is granted Claude Code too, so that all of a job's programs see the same home folder.
        with suppress(Refusal):
            programs = (*programs, real(claude_program()))
        grants = replace(self.grants(*programs), own_home=self.context.own_home)
        if self.context.memory_at_start.exists():
            grants = replace(grants, memory_mount=self.context.memory_mount)
        try:
            return [*self.backend.prefix(grants, self.cwd), *command]
        except OSError as error:
            raise _not_set_up(error) from None

    def confine(self, command: Sequence[str]) -> list[str]:
        """Wraps a command of our own, which needs neither the job's virtualenv nor its home folder."""
        return [*self.backend.prefix(self.grants(), self.cwd), *command]

    def require_start(self) -> None:
        """Refuses if the sandbox cannot start, so that this is not taken for a failed `setup`."""
        require_key()
        self.require_sandbox()

    def require_sandbox(self) -> None:
        try:
            self._make_granted_paths(self.grants())
        except OSError as error:
            raise _not_set_up(error) from None
        # In the scratch folder, since the workspace may be yet to make.
        command = [*self.backend.prefix(self.grants(), self.context.scratch), *PROBE_COMMAND]
        require_start(self.backend, command, self.context.scratch, self.environment())

    def claude(self, *readable: Path) -> ClaudeStart:
        self.require_start()
        bare, program = super().claude(), real(claude_program())
        script = f'#!/bin/sh\nexec {shlex.join(self.wrap([str(program)], program, *readable))} "$@"\n'
        # Named for its content, so that a Claude Code left open with other grants is not used again.
        wrapper = write_atomically(self.backend.folder / f"claude-{digest(script)}", script, 0o700)
        return ClaudeStart(wrapper, {**bare.environment, "CLAUDE_CONFIG_DIR": str(self.config_folder)})

    def _make_granted_paths(self, grants: Grants) -> None:
        """Creates the granted paths, since only what exists can be mounted."""
        context = self.context
        for folder in (
            context.scratch,
            context.attachments,
            context.own_home,
            self.config_folder,
            *context.settings.sandbox_write,
        ):
            if not folder.exists():
                folder.mkdir(parents=True, exist_ok=True)
        files = [context.settings.memory_file] if context.keeps_memory else []
        if self.backend.can_mount:
            files += filter(grants.lies_in_writable, grants.guarded_files)
        elif not (temporary := context.scratch / "tmp").is_symlink():
            temporary.mkdir(exist_ok=True)
        for file in files:
            if not file.exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                file.touch()
