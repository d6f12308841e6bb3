"""This module runs git in exactly one repository, with our own environment, no hooks and no prompts."""

import os
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, BinaryIO

from django.conf import settings

from ccbridge.core import processes
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.text import tail
from repos.git.refs import load_gitpython, read_current_branch, read_tip
from repos.launcher import inherited_environment

__all__ = ["Git", "GitError", "Output", "identity_variables", "load_gitpython", "owner_environment"]

SECONDS = 120
# What the owner's configuration, signer and credential helper need.
_PASSED_ON = (
    *("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"),
    *("SSH_AUTH_SOCK", "GIT_SSH", "GIT_SSH_COMMAND", "GNUPGHOME"),
    *("XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"),
)
_UNATTENDED = {
    "LC_ALL": "C",
    "LANGUAGE": "C",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_EDITOR": "true",
    # Reading must not take index.lock from under the owner or the job.
    "GIT_OPTIONAL_LOCKS": "0",
}
_CONFIG = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "color.ui=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "log.showSignature=false",
    "i18n.logOutputEncoding=UTF-8",
    "i18n.commitEncoding=UTF-8",
)
_OPTIONS = ("--literal-pathspecs", *(word for setting in _CONFIG for word in ("-c", setting)))


class GitError(Refusal):
    def __init__(self, detail: str) -> None:
        super().__init__("git", detail)


@dataclass(frozen=True)
class Output:
    code: int
    data: bytes
    error: str

    @property
    def ok(self) -> bool:
        return self.code == 0

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace").removesuffix("\n")

    @property
    def fields(self) -> list[str]:
        """Splits the output of a command that was run with `-z`."""
        return self.data.decode(errors="replace").removesuffix("\0").split("\0") if self.data else []


class Git:
    """Runs git in the checkout at `path`. `wrap` turns a command into one that runs in the sandbox.

    `trusted` says that no sandboxed job can write to the git folder. Only then are branches read in this
    process, where there is neither a sandbox nor a timeout.
    """

    def __init__(
        self,
        path: Path,
        *,
        wrap: Callable[[Sequence[str]], list[str]] = list,
        environment: Mapping[str, str] | None = None,
        trusted: bool = False,
    ) -> None:
        self.path = path
        self.wrap = wrap
        self.trusted = trusted
        self.environment = owner_environment() if environment is None else environment

    def within(self, folder: str) -> "Git":
        """Returns the same git, in a submodule."""
        return Git(self.path / folder, wrap=self.wrap, environment=self.environment)

    def attempt(
        self,
        *arguments: str,
        stdin: bytes = b"",
        env: Mapping[str, str] = {},
        seconds: float = SECONDS,
        limit: int | None = None,
        hooks: bool = False,
        lock: BinaryIO | None = None,
    ) -> Output:
        """Runs git without raising, and reads at most `limit` bytes. Git holds `lock` even if we die."""
        if not os.path.lexists(self.path / ".git"):
            return Output(128, b"", f"{self.path} is not a git checkout")
        command = self.command(*arguments, hooks=hooks)
        held = [lock.fileno()] if lock else []
        return self.execute(command, stdin=stdin, env=env, seconds=seconds, limit=limit, fds=held)

    def command(self, *arguments: str, hooks: bool = False) -> list[str]:
        return self.wrap(["git", "-C", str(self.path), *(() if hooks else _OPTIONS), *arguments])

    def variables(self) -> dict[str, str]:
        return {**self.environment, **_UNATTENDED, "GIT_CEILING_DIRECTORIES": str(self.path.resolve().parent)}

    def execute(
        self,
        command: list[str],
        *,
        stdin: bytes = b"",
        env: Mapping[str, str] = {},
        seconds: float = SECONDS,
        limit: int | None = None,
        fds: Sequence[int] = (),
    ) -> Output:
        """Runs a whole command line in git's folder and environment. It inherits the descriptors `fds`."""
        try:
            return _execute(command, self.path, {**self.variables(), **env}, stdin, seconds, limit, fds)
        except (OSError, ValueError) as error:
            return Output(127, b"", str(error))

    def run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        env: Mapping[str, str] = {},
        seconds: float = SECONDS,
        limit: int | None = None,
    ) -> Output:
        output = self.attempt(*arguments, stdin=stdin, env=env, seconds=seconds, limit=limit)
        if not output.ok:
            raise self.failure(output)
        return output

    def failure(self, output: Output) -> GitError:
        return GitError(
            _("Git failed in %(path)s; fix what it names and try again: %(error)s")
            % {"path": self.path, "error": output.error}
        )

    def answer(self, *arguments: str) -> str | None:
        """Returns git's output, or None if it fails."""
        output = self.attempt(*arguments)
        return output.text if output.ok else None

    def tip(self, branch: str) -> str | None:
        if self.trusted and (tip := read_tip(self.path, branch)):
            return tip
        # Not rev-parse, which would take `main~1` for a branch.
        return self.answer("show-ref", "--verify", "--hash", f"refs/heads/{branch}")

    def ref_tip(self, ref: str) -> str | None:
        if ref.startswith("refs/heads/"):
            return self.tip(ref.removeprefix("refs/heads/"))
        return self.answer("show-ref", "--verify", "--hash", ref)

    def current_branch(self) -> str | None:
        if self.trusted and (branch := read_current_branch(self.path)):
            return branch
        ref = self.answer("symbolic-ref", "--quiet", "HEAD")
        return ref and ref.removeprefix("refs/heads/")

    def contains(self, tip: str, commit: str) -> bool:
        return self.attempt("merge-base", "--is-ancestor", commit, tip).ok

    def create_ref(self, names: Sequence[str], commit: str) -> str:
        """Creates the first of `names` that is free, and returns it. It never moves a ref."""
        for name in names:
            if (output := self.attempt("update-ref", name, commit, "")).ok:
                return name
        raise self.failure(output)

    def config(self, pattern: str, *source: str) -> dict[str, str]:
        """Returns the matching settings without our own overrides. Reading them runs no hook."""
        entries = self.attempt("config", *source, "-z", "--get-regexp", pattern, hooks=True).fields
        return {key: value for key, _newline, value in (entry.partition("\n") for entry in entries)}

    def identity(self, user: Mapping[str, str] | None = None) -> tuple[str, str]:
        """Returns the owner's name and address, or else ours. `user` holds settings already read."""
        user = self.config(r"^user\.(name|email)$") if user is None else user
        return user.get("user.name") or "cc-bridge", user.get("user.email") or "cc-bridge@cc-bridge.invalid"


def owner_environment() -> dict[str, str]:
    service = settings.SERVICE_ENVIRONMENT
    return {**inherited_environment(), **{name: service[name] for name in _PASSED_ON if name in service}}


def identity_variables(author: tuple[str, str], committer: tuple[str, str]) -> dict[str, str]:
    names = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL")
    return dict(zip(names, (*author, *committer), strict=True))


def _execute(
    command: list[str],
    folder: Path,
    environment: dict[str, str],
    stdin: bytes,
    seconds: float,
    limit: int | None,
    fds: Sequence[int],
) -> Output:
    # GitPython's `execute` would add this process's whole environment.
    with (
        _input_file(stdin) as source,
        subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,  # Without a terminal, nothing can prompt on one.
            pass_fds=fds,
        ) as child,
    ):
        try:
            return _collect(child, seconds, limit)
        finally:
            child.terminate()  # It is still running only if we were interrupted.


@contextmanager
def _input_file(data: bytes) -> Iterator[IO[bytes] | int]:
    if not data:
        yield subprocess.DEVNULL
        return
    with tempfile.TemporaryFile() as file:
        file.write(data)
        file.seek(0)
        yield file


def _collect(child: "subprocess.Popen[bytes]", seconds: float, limit: int | None) -> Output:
    start = b"" if limit is None else _read_start(child, seconds, limit)
    if len(start) == limit:
        _stop(child)
        return Output(0, start, "")
    try:
        data, error = child.communicate(timeout=seconds)
    except subprocess.TimeoutExpired:
        _stop(child)
        return Output(124, b"", f"no answer within {seconds:g} seconds")
    return Output(child.returncode, start + data, tail(error.decode(errors="replace").strip(), 4000))


def _read_start(child: "subprocess.Popen[bytes]", seconds: float, limit: int) -> bytes:
    watchdog = threading.Timer(seconds, processes.end_tree, [child.pid])
    watchdog.start()
    try:
        return child.stdout.read(limit) if child.stdout else b""
    finally:
        watchdog.cancel()


def _stop(child: "subprocess.Popen[bytes]") -> None:
    # TERM comes first, because KILL leaves index.lock behind.
    processes.end_tree(child.pid)
    with suppress(subprocess.TimeoutExpired):
        child.wait(1)
