"""Hands a job's session to the owner's terminal, and takes it back."""

import os
import shlex
import subprocess
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from django.conf import settings
from django.db import connection

from ccbridge.core import locks, processes
from ccbridge.core.actors import CONFIGURE, Actor
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.language import in_owners_language
from ccbridge.core.machines import registry
from jobs import lifecycle, wakeups
from jobs.merging.refresh import refresh_job
from jobs.models import EventKind, Job, Status
from jobs.queue import terminals
from jobs.services.cleanup import without_runner
from jobs.services.terminal_check import check_new_commits
from repos.launcher import claude_variables
from repos.models import Mode
from repos.sandbox.backends import native_backend

_TERMINAL_VARIABLES = ("TERM", "COLORTERM", "TERM_PROGRAM")


@dataclass(frozen=True)
class TerminalCommand:
    arguments: list[str]
    cwd: Path
    environment: dict[str, str]


def attach(*, job_id: int, by: Actor, say: Callable[[str], None] = print) -> int:
    """Runs Claude Code on the job's session in this terminal, and returns its exit status."""
    by.require(CONFIGURE)
    command = _command(job := lifecycle.get_job(job_id))
    with _take_session(job) as lock:
        with in_owners_language():
            lifecycle.log(job_id, EventKind.NOTICE, _("The session was opened in a terminal."), by=by)
        connection.close()  # The terminal may stay open for days.
        # With the lock, Claude Code keeps the job waiting if we are killed. A sandbox dies with us.
        status = _run(command, keep=[] if job.sandboxed else [lock.fileno()])
        with in_owners_language():
            lifecycle.log(job_id, EventKind.NOTICE, _("The terminal was closed."), by=by)
            check_new_commits(lifecycle.get_job(job_id), say)
    refresh_job(lifecycle.get_job(job_id))
    wakeups.wake_queue()
    return status


def attach_line(*, job_id: int, by: Actor) -> str:
    """Returns a shell line that opens the job's session. It holds no variable of `claude.env` but a path."""
    by.require(CONFIGURE)
    command = _command(job := lifecycle.get_job(job_id))
    if job.sandboxed:  # Its environment holds a key, and the shell's own must stay outside.
        return f"ccbridge attach {job.pk}"
    with _take_session(job):
        folder = command.environment.get("CLAUDE_CONFIG_DIR")
        variable = f"CLAUDE_CONFIG_DIR={shlex.quote(folder)} " if folder else ""
        return f"cd {shlex.quote(str(command.cwd))} && {variable}{shlex.join(command.arguments)}"


def _command(job: Job) -> TerminalCommand:
    registry.require_here(job.machine, f"#{job.pk}")
    _require_not_working(job)
    _require_sandbox_fits(job)
    workspace = job.workspace()
    if not job.workspace_state or not workspace.path.is_dir():
        raise Refusal("no_session", _("The job has no workspace now; reply to it first, which makes one."))
    start = workspace.launcher().claude()
    if not any(start.config_folder.glob(f"projects/*/{job.session_id}.jsonl")):
        raise Refusal("no_session", _("The job has no session to open; reply to it first, which starts one."))
    if job.sandboxed:
        environment = {
            **start.environment,
            **{n: os.environ[n] for n in _TERMINAL_VARIABLES if n in os.environ},
        }
    else:
        environment = {**_owners_environment(), **workspace.context.settings.env, **claude_variables()}
        environment["PATH"] = start.environment.get("PATH", os.defpath)
    # Whatever carries the mark is ended with the job.
    environment.pop(processes.MARK, None)
    return TerminalCommand(
        [str(start.executable), "--resume", str(job.session_id)], workspace.path, environment
    )


def _owners_environment() -> dict[str, str]:
    """Returns the shell's variables without the service's, so that commits made there are the owner's."""
    ours = ("CCBRIDGE_", "DJANGO_SETTINGS_MODULE", "CLAUDE_CONFIG_DIR")
    return {name: value for name, value in settings.SERVICE_ENVIRONMENT.items() if not name.startswith(ours)}


def _require_not_working(job: Job) -> None:
    if job.status == Status.RUNNING:
        raise Refusal("not_at_rest", _("The job is still at work; wait for its report, or cancel it."))
    if job.merge_intent is not None:
        raise Refusal("merging", _("The job is being merged; try again in a moment."))
    others = Job.objects.filter(repo_id=job.repo_id, mode=Mode.DIRECT, status=Status.RUNNING)
    if job.mode == Mode.DIRECT and (other := others.first()):
        raise Refusal("busy", _("Job %(id)s has the checkout.") % {"id": other.pk})


def _require_sandbox_fits(job: Job) -> None:
    """Refuses where a terminal would be outside the sandbox, or its commits would not reach the checkout."""
    if job.sandboxed and (job.mode == Mode.DIRECT or not native_backend().can_mount):
        detail = _("A sandboxed job opens in a terminal only on Linux, and not in direct mode; reply to it.")
        raise Refusal("sandbox", detail)


def _take_session(job: Job) -> BinaryIO:
    """Returns the lock that keeps the job waiting, once its lingering runner has left."""
    with locks.locked("claim"):
        _require_not_working(lifecycle.get_job(job.pk))
        if terminals.has_session(job) or not (lock := locks.try_lock(terminals.lock_name(job.pk), 1)):
            raise Refusal("busy", terminals.session_is_open())
    try:
        with without_runner(job):
            return lock
    except Refusal:
        lock.close()
        raise


def _run(command: TerminalCommand, keep: list[int]) -> int:
    child = subprocess.Popen(command.arguments, cwd=command.cwd, env=command.environment, pass_fds=keep)
    while child.returncode is None:
        with suppress(KeyboardInterrupt):  # It is meant for Claude Code.
            child.wait()
    return child.returncode if child.returncode >= 0 else 128 - child.returncode
