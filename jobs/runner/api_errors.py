"""An error from the model's API fails the job, holds the queue or calls for a fresh session."""

import re
import sys
from datetime import datetime

from claude_agent_sdk import RateLimitInfo
from django.utils import timezone
from django.utils.functional import lazy

from ccbridge.core import paths
from ccbridge.core.clock import time_text
from ccbridge.core.language import gettext as _
from jobs.models import FailType, RunStatus, Wait
from jobs.models.plan_usage import model_family_of
from jobs.queue.endings import Ending, HoldRequest, failure
from jobs.services.plan_usage import reset_time

_ACCOUNT_ERRORS = ("oauth_org_not_allowed", "account_on_hold", "verification_required")
LOGIN_ERRORS = ("authentication_failed", "billing_error", *_ACCOUNT_ERRORS)
TRANSIENT_ERROR = "server_error"
RETRY_PAUSES_SECONDS = (3, 15)
# Claude Code has no name for these, and the server's wording is not documented.
_ABOUT_ACCOUNT = re.compile(
    r"consumer[\W_]+terms|\b(accept|agree to|updated)\b.{0,40}\bterms\b|extra[\W_]+usage|usage[\W_]+credits"
    r"|\b(organi[sz]ation|account|subscription|plan) (has been|has|is|was) "
    r"(disabled|suspended|deactivated|on hold|ended|expired|lapsed)"
    r"|reached your .{0,30}usage limits|API Error: 402\b",
    re.IGNORECASE,
)
# That stops only the jobs which ask for such a model.
_ABOUT_LONG_CONTEXT = re.compile(r"\b(long|1m)[\W_]+context", re.IGNORECASE)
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
    if error in (*LOGIN_ERRORS, TRANSIENT_ERROR, "rate_limit") or _is_about_account(error, said):
        return False
    return bool(_ABOUT_HISTORY.search(said)) if has_answered else is_resumed


def _is_about_account(error: str | None, said: str) -> bool:
    if error in ("unknown", "invalid_request"):
        return bool(_ABOUT_ACCOUNT.search(said)) and not _ABOUT_LONG_CONTEXT.search(said)
    return error in _ACCOUNT_ERRORS


def ending_for(error: str | None, said: str, limit: RateLimitInfo | None = None, model: str = "") -> Ending:
    """Returns how the Run ends. `error` is Claude Code's name for the cause, and `said` its sentence.

    `limit` is the one that was last reported as reached, and `model` what the job asks for.
    """
    if error == "authentication_failed":
        return _held(Wait.LOGIN, _login_advice(said))
    if error == "billing_error":
        advice = _("The Claude account cannot pay (%(said)s). Add credit; jobs then go on.")
        return _held(Wait.LOGIN, advice % {"said": said})
    if _is_about_account(error, said):
        advice = _(
            "The Claude account needs your attention (%(said)s). Settle it at claude.ai; jobs then go on."
        )
        return _held(Wait.LOGIN, advice % {"said": said})
    if error == "rate_limit":
        return _limited(said, limit, model)
    if error == TRANSIENT_ERROR:
        reason = _("The API failed %(count)s times (%(said)s); reply to try again.")
        return failure(FailType.AGENT_ERROR, reason % {"count": len(RETRY_PAUSES_SECONDS) + 1, "said": said})
    return failure(FailType.AGENT_ERROR, _("Claude Code failed: %(said)s") % {"said": said})


def _held(reason: Wait, detail: str) -> Ending:
    return Ending(RunStatus.HELD, reason=detail, hold=HoldRequest(reason))


def _limited(said: str, limit: RateLimitInfo | None, model: str) -> Ending:
    until = reset_time(limit.resets_at) if limit else None
    family = model_family_of(limit.rate_limit_type or "") if limit else ""
    advice = _limit_advice(said, until)
    if family:
        advice = _("Jobs for %(model)s wait until its limit lifts. Those for other models go on.")
        advice %= {"model": family.title()}
    return Ending(RunStatus.HELD, reason=advice, hold=HoldRequest(Wait.USAGE_LIMIT, until, family, model))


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
