"""An error from the model's API fails the job, holds the queue or calls for a fresh session."""

import re
import sys
from datetime import UTC, datetime

from django.utils import timezone
from django.utils.functional import lazy

from ccbridge.core import paths
from ccbridge.core.clock import time_text
from ccbridge.core.language import gettext as _
from jobs.models import FailType, RunStatus, Wait
from jobs.queue.endings import Ending, HoldRequest, failure

LOGIN_ERRORS = ("authentication_failed", "billing_error")
TRANSIENT_ERROR = "server_error"
RETRY_PAUSES_SECONDS = (3, 15)
_ABOUT_HISTORY = re.compile(
    r"tool[_ ](use|result)|thinking|\bmessages\b|content block|\bimages?\b|\bpdf\b|too (long|large)"
    r"|context (window|limit)|compact|not valid json|surrogate|/rewind|/clear",
    re.IGNORECASE,
)


def is_dead_end(error: str | None, said: str, *, is_resumed: bool, has_answered: bool) -> bool:
    """Tells whether the API rejects the session's history, which every later request would repeat.

    The wording of an error is not always known. A resumed session whose very first request is rejected counts
    whatever it says, so that no two replies fail in the same way.
    """
    if error in (*LOGIN_ERRORS, TRANSIENT_ERROR, "rate_limit"):
        return False
    return bool(_ABOUT_HISTORY.search(said)) if has_answered else is_resumed


def ending_for(error: str | None, said: str, resets_at: int | None = None) -> Ending:
    """Returns how the Run ends. `error` is Claude Code's name for the cause, and `said` its sentence."""
    if error == "authentication_failed":
        return _held(Wait.LOGIN, _login_advice(said))
    if error == "billing_error":
        advice = _("The Claude account cannot pay (%(said)s). Add credit; jobs then go on.")
        return _held(Wait.LOGIN, advice % {"said": said})
    if error == "rate_limit":
        until = datetime.fromtimestamp(resets_at, UTC) if resets_at else None
        return _held(Wait.USAGE_LIMIT, _limit_advice(said, until), until)
    if error == TRANSIENT_ERROR:
        reason = _("The API failed %(count)s times (%(said)s); reply to try again.")
        return failure(FailType.AGENT_ERROR, reason % {"count": len(RETRY_PAUSES_SECONDS) + 1, "said": said})
    return failure(FailType.AGENT_ERROR, _("Claude Code failed: %(said)s") % {"said": said})


def _held(reason: Wait, detail: str, until: datetime | None = None) -> Ending:
    return Ending(RunStatus.HELD, reason=detail, hold=HoldRequest(reason, until))


def _limit_advice(said: str, until: datetime | None) -> str:
    if until is None or until <= timezone.now():
        return _("The usage limit is reached (%(said)s). Jobs go on as soon as it lifts.") % {"said": said}
    facts = {"said": said, "time": lazy(time_text, str)(until, dated=True)}
    return _("The usage limit is reached (%(said)s). Jobs go on at %(time)s.") % facts


def _login_advice(said: str) -> str:
    on_mac = _("in Terminal on the Mac's desktop (under launchd, /login over SSH does not help)")
    where = on_mac if sys.platform == "darwin" else _("as the service's user")
    return _(
        "The Claude login was refused (%(said)s). Run `claude` and /login %(where)s, or put the token from"
        " `claude setup-token` in %(file)s as CLAUDE_CODE_OAUTH_TOKEN. Jobs then go on by themselves."
    ) % {"said": said, "where": where, "file": paths.claude_env()}
