"""This module finds a Claude Code that cc-bridge did not start."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePath

import psutil
from django.utils.translation import gettext as _

from ccbridge.core import processes

_NAMES = ("claude", "claude.exe")


def claude_processes_in(checkouts: Collection[str]) -> dict[str, str]:
    """Returns a sentence that names the process, for each of `checkouts` that one is working in."""
    found: dict[str, str] = {}
    for pid in psutil.pids() if checkouts else ():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if not _is_claude(process) or processes.mark_of(process) or not (cwd := process.cwd()):
                continue
            for checkout in checkouts:
                if Path(cwd).is_relative_to(Path(checkout).resolve()):
                    advice = _("%(name)s (pid %(pid)s) is open in %(folder)s. Quit it, or run anyway.")
                    found[checkout] = advice % {"name": process.name(), "pid": pid, "folder": cwd}
    return found


def _is_claude(process: psutil.Process) -> bool:
    program, script, *_rest = (*process.cmdline(), "", "")
    return (
        process.name() in _NAMES
        or PurePath(program).name in _NAMES
        # The native installer's file is named by its version, and npm's used to be a script.
        or "/claude/versions/" in program
        or (PurePath(program).name == "node" and script.endswith(("/claude-code/cli.js", "/claude")))
    )
