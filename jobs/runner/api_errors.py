"""What an error from the model's API means for the job, and for the queue."""

import sys
from datetime import UTC, datetime

from django.utils import timezone

from ccbridge.core import paths
from jobs.endings import Ending, Stall, failure
from jobs.models import FailType, RunStatus, Wait

LOGIN_ERRORS = ("authentication_failed", "billing_error")
PASSING_ERROR = "server_error"
RETRY_PAUSES_SECONDS = (3, 15)


def ending_for(error: str | None, said: str, resets_at: int | None = None) -> Ending:
    """`error` is Claude Code's name for the cause, and `said` its sentence."""
    if error == "authentication_failed":
        return _held(Wait.LOGIN, f"The Claude login was refused ({said}). {_login_advice()}")
    if error == "billing_error":
        return _held(Wait.LOGIN, f"The Claude account cannot pay ({said}). Add credit; jobs then go on.")
    if error == "rate_limit":
        until = datetime.fromtimestamp(resets_at, UTC) if resets_at else None
        when = f"at {timezone.localtime(until):%Y-%m-%d %H:%M %Z}" if until else "as soon as it lifts"
        return _held(Wait.USAGE_LIMIT, f"The usage limit is reached ({said}). Jobs go on {when}.", until)
    if error == PASSING_ERROR:
        tries = len(RETRY_PAUSES_SECONDS) + 1
        return failure(FailType.AGENT_ERROR, f"The API failed {tries} times ({said}); reply to try again.")
    return failure(FailType.AGENT_ERROR, f"Claude Code failed: {said}")


def _held(reason: Wait, detail: str, until: datetime | None = None) -> Ending:
    return Ending(RunStatus.HELD, reason=detail, stall=Stall(reason, until))


def _login_advice() -> str:
    where = "in Terminal on the Mac's desktop" if sys.platform == "darwin" else "as the service's user"
    return (
        f"Run `claude` and /login {where} (under launchd, /login over SSH does not help), or put the token"
        f" from `claude setup-token` in {paths.claude_env()} as CLAUDE_CODE_OAUTH_TOKEN. Jobs then go on"
        " by themselves."
    )
