"""Some checks depend on who makes them, so the running service is asked to.

A service started at boot has another PATH, Keychain and folder access than a shell over SSH. The
question and the answer are files in the run folder; a background task turns one into the other.
"""

import json
import secrets
import time
from dataclasses import asdict
from pathlib import Path

from ccbridge.core import paths, tasks
from ccbridge.core.atomic_files import replacing
from ccbridge.ops.doctor.alerts import check_alerts
from ccbridge.ops.doctor.checkouts import check_repos, check_sandbox
from ccbridge.ops.doctor.findings import Finding, ok
from ccbridge.ops.doctor.forges import check_forges
from ccbridge.ops.doctor.programs import check_claude, check_ffmpeg, check_git, search_path

PICKUP_SECONDS = 45
_ANSWER_SECONDS = 240
_WAKE_SECONDS = 5


def check_here() -> list[Finding]:
    checks = (check_git, check_ffmpeg, check_claude, check_repos, check_forges, check_sandbox, check_alerts)
    return [ok("PATH", search_path()), *(finding for check in checks for finding in check())]


def answer_questions() -> None:
    """Runs as a background task."""
    while question := next(paths.folder("run").glob("doctor-*.question"), None):
        question.unlink(missing_ok=True)
        findings = [asdict(finding) for finding in check_here()]
        with replacing(question.with_suffix(".answer")) as answer:
            answer.write(json.dumps(findings).encode())


def check_in_service() -> list[Finding] | None:
    """Returns the service's findings, or None if it does not answer."""
    question = paths.run_file(f"doctor-{secrets.token_hex(8)}.question")
    answer = question.with_suffix(".answer")
    question.touch()
    try:
        _wait_for_pickup(question)
        deadline = time.monotonic() + (0 if question.exists() else _ANSWER_SECONDS)
        while not answer.exists() and tasks.is_busy(answer_questions) and time.monotonic() < deadline:
            time.sleep(0.1)
        return [Finding(**fields) for fields in json.loads(answer.read_bytes())] if answer.exists() else None
    finally:
        question.unlink(missing_ok=True)
        answer.unlink(missing_ok=True)


def _wait_for_pickup(question: Path) -> None:
    # Woken again and again, since a wake-up is lost while the task is just ending.
    deadline, next_wake = time.monotonic() + PICKUP_SECONDS, 0.0
    while question.exists() and (now := time.monotonic()) < deadline:
        if now >= next_wake:
            tasks.wake(answer_questions)
            next_wake = now + _WAKE_SECONDS
        time.sleep(0.1)
