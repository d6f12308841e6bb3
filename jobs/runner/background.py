"""This module follows the commands that a job runs in the background."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import psutil
from claude_agent_sdk import TERMINAL_TASK_STATUSES
from django.utils import timezone

from ccbridge.core import posix_sessions, processes
from ccbridge.core.clock import Stopwatch
from ccbridge.core.language import gettext as _
from ccbridge.core.text import listing, listing_for_model, shorten, storable
from jobs.models import Run
from jobs.runner.claude import Backgrounded, Claude
from jobs.runner.event_log import EventLog

_DETACHED = "detached"
_IDLE_SECONDS = 5
_IDLE_CPU_SECONDS = 0.15
_NOTIFICATION_SECONDS = 5


class BackgroundCommands:
    """Shows the running commands on the Run, and tells the checkpoints when any runs."""

    def __init__(self, claude: Claude, log: EventLog, mark: str) -> None:
        self.claude, self.log, self._mark = claude, log, mark
        self.running: dict[str, dict[str, str]] = {}
        """Maps Claude Code's id for each command to its text and start."""
        self.is_news_due = False
        """It is true while the model has yet to hear that one has ended, which starts a turn."""
        self._ended: set[str] = set()

    def begin(self, started: Backgrounded) -> None:
        if started.task_id in self._ended:
            return
        self.log.calls.begin_background(started.task_id)
        text = storable(shorten(self.log.mask(started.command), 500))
        self.running[started.task_id] = {"text": text, "started_at": timezone.now().isoformat()}
        self._show()

    def note_message(self, subtype: str, data: Mapping[str, Any]) -> None:
        if subtype == "init":
            self.is_news_due = False
        elif subtype in ("task_updated", "task_notification"):
            status = (data.get("patch") or data).get("status")
            if status in TERMINAL_TASK_STATUSES and self._end(data["task_id"]):
                self.is_news_due = True

    def note_detached(self) -> None:
        """Counts what a call leaves running as a background command, until a later call finds it gone."""
        posix_sessions.members(self._mark)  # It forgets the call's session if nothing is left of it.
        if not self.log.calls.is_recording_a_call:
            return
        if _sessions(processes.marked(self._mark)) - _sessions(self.claude.processes):
            self.log.calls.begin_background(_DETACHED, at=self.claude.last_result_at)
        else:
            self.log.calls.end_background(_DETACHED)

    def stop_all(self) -> None:
        doomed = [process for tree in _command_trees(self.claude) for process in tree]
        for task_id, command in self.running.items():
            self.claude.stop_command(task_id)
            self.log.notice(_("Stopped in the background: %(command)s") % {"command": command["text"]})
        # Claude Code goes first: for a command that dies by another hand, it starts a turn.
        processes.end(processes.wait_for_exit(doomed, _NOTIFICATION_SECONDS))
        for task_id in list(self.running):
            self._end(task_id)

    def _end(self, task_id: str) -> bool:
        self._ended.add(task_id)
        if not self.running.pop(task_id, None):
            return False
        self.log.calls.end_background(task_id)
        self._show()
        return True

    def _show(self) -> None:
        Run.objects.filter(pk=self.log.run.pk).update(background_commands=list(self.running.values()))


class BackgroundWait:
    """Keeps a Run open after a turn, until its background commands have ended or are only idle servers."""

    def __init__(self, commands: BackgroundCommands) -> None:
        self.commands = commands
        self._waited = Stopwatch()
        self._empty_since: float | None = None
        self._idle_since: tuple[float, float, set[psutil.Process]] | None = None
        if texts := self._texts():
            commands.log.notice(
                _("Waiting for background commands: %(commands)s") % {"commands": listing(texts)}
            )

    def is_over(self) -> bool:
        if self.commands.running:
            return self._are_idle_servers()
        self._empty_since = self._empty_since or time.monotonic()
        return time.monotonic() - self._empty_since > _NOTIFICATION_SECONDS

    def overrun(self) -> str:
        """Returns what the model is told once the wait has lasted as long as one command may."""
        limit = self.commands.claude.launch.max_seconds
        if not self.commands.running or self._waited.read() < limit:
            return ""
        return (
            f"[cc-bridge] These background commands timed out after {limit / 60:g} minutes and were stopped:"
            f" {listing_for_model(self._texts())}. Say in your report what is left unfinished."
        )

    def _texts(self) -> list[str]:
        return [command["text"] for command in self.commands.running.values()]

    def _are_idle_servers(self) -> bool:
        """A test run may listen on a port too, but it uses the CPU or starts processes."""
        trees = _command_trees(self.commands.claude)
        if not trees or not all(any(map(_listens, tree)) for tree in trees):
            self._idle_since = None
            return False
        members = {process for tree in trees for process in tree}
        now, used = time.monotonic(), sum(map(_cpu_seconds, members))
        since, used_then, members_then = self._idle_since or (now, used, set())
        if members != members_then or used - used_then > _IDLE_CPU_SECONDS:
            self._idle_since = now, used, members
            return False
        return now - since >= _IDLE_SECONDS


def _command_trees(claude: Claude) -> list[list[psutil.Process]]:
    """Returns the processes of each running command. Claude Code gives every command a session of its own."""
    trees = []
    for parent in claude.processes:
        with suppress(psutil.Error):
            for child in set(parent.children()) - claude.processes:
                with suppress(psutil.Error, OSError):
                    if os.getsid(child.pid) == child.pid:
                        trees.append([child, *child.children(recursive=True)])
    return trees


def _sessions(members: set[psutil.Process]) -> set[int]:
    sessions = set()
    for process in members:
        with suppress(OSError):
            sessions.add(os.getsid(process.pid))
    return sessions


def _listens(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return any(each.status == psutil.CONN_LISTEN for each in process.net_connections("tcp"))
    return False


def _cpu_seconds(process: psutil.Process) -> float:
    with suppress(psutil.Error):
        return sum(process.cpu_times()[:4])
    return 0
