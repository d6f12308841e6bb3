"""This module finds a Claude Code that cc-bridge did not start."""

import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePath

import psutil

from ccbridge.core import locks, processes
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from jobs import transcripts
from jobs.models import Job

_NAMES = ("claude", "claude.exe")


def claude_processes_in(checkouts: Collection[str]) -> dict[str, str]:
    """Returns a sentence that names the process, for each of `checkouts` that one is working in."""
    found: dict[str, str] = {}
    for pid in psutil.pids() if checkouts else ():
        with suppress(*processes.UNREADABLE):
            process = psutil.Process(pid)
            if not _is_claude(process) or processes.mark_of(process) or not (cwd := process.cwd()):
                continue
            for checkout in checkouts:
                if Path(cwd).is_relative_to(Path(checkout).resolve()):
                    advice = _("%(name)s (pid %(pid)s) is open in %(folder)s. Quit it, or run anyway.")
                    found[checkout] = advice % {"name": process.name(), "pid": pid, "folder": cwd}
    return found


def lock_name(job_id: int) -> str:
    """Names the lock that `attach` holds."""
    return f"terminal-{job_id}"


def has_session(job: Job) -> bool:
    """Returns whether the job's session is open in a terminal, through `attach` or resumed by hand."""
    if locks.is_held(lock_name(job.pk)):
        return True
    with suppress(Refusal):  # The Run reports a broken claude.env.
        records = transcripts.owners_config_folder().glob("sessions/*.json")
        return any(_is_terminal_on(record, str(job.session_id)) for record in records)
    return False


def session_is_open() -> str:
    return _("The job's session is open in a terminal; quit Claude Code there.")


def _is_terminal_on(record: Path, session_id: str) -> bool:
    """Reads the record that each Claude Code keeps of itself, which outlives one that is killed."""
    with suppress(ValueError, *processes.UNREADABLE):
        match json.loads(record.read_bytes()):
            case {"sessionId": found, "entrypoint": entrypoint, "pid": int(pid)} if found == session_id:
                return entrypoint != transcripts.OUR_ENTRYPOINT and _is_claude(psutil.Process(pid))
    return False


def _is_claude(process: psutil.Process) -> bool:
    program, script, *_rest = (*process.cmdline(), "", "")
    return (
        process.name() in _NAMES
        or PurePath(program).name in _NAMES
        # The native installer's file is named by its version, and npm's used to be a script.
        or "/claude/versions/" in program
        or (PurePath(program).name == "node" and script.endswith(("/claude-code/cli.js", "/claude")))
    )
