"""The turn loop follows Claude Code from the first message of an attempt to its last result."""

from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from claude_agent_sdk import (
    AssistantMessage,
    RateLimitEvent,
    RateLimitInfo,
    ResultMessage,
    SystemMessage,
    UserMessage,
)
from django.conf import settings

from ccbridge.core.clock import get_within
from ccbridge.core.language import gettext as _
from jobs.human_queue import file_request
from jobs.models import FailType, Job, RunStatus
from jobs.queue import holds
from jobs.queue.endings import Ending, failure
from jobs.runner import api_errors, prompt
from jobs.runner.background import BackgroundCommands, BackgroundWait
from jobs.runner.claude import Backgrounded, Callback, Connected, Exited
from jobs.runner.delivery import MessageDelivery
from jobs.runner.permissions import ToolPermissions
from jobs.runner.progress import ProgressRecorder
from jobs.runner.stop_hook import StopHook
from jobs.runner.watchdog import NewMessages, Watchdog
from jobs.services import plan_usage, usage

_START_SECONDS = 90
_UNNOTICED_SECONDS = 0.1
"""A command that ends this soon is never shown as running, which saves two writes."""
# A subagent's own calls come to us one by one.
_CHANGE_NO_FILES = ("Read", "Glob", "Grep", "TodoWrite", "Agent", "TaskStop", "WebFetch", "WebSearch")


class Interrupted(Exception):
    """Claude Code died or hung, so the Run may be resumed. The argument says what happened."""


class UnreadableTranscript(Exception):
    pass


class DeadEnd(Exception):
    """The session cannot go on. `ending` is how the Run ends if no fresh one takes over."""

    def __init__(self, said: str, ending: Ending) -> None:
        super().__init__(said)
        self.ending = ending


class TurnLoop:
    def __init__(
        self,
        job: Job,
        delivery: MessageDelivery,
        permissions: ToolPermissions,
        stop_hook: StopHook,
        watchdog: Watchdog,
    ) -> None:
        self.job, self.delivery, self.permissions, self.stop_hook, self.watchdog = (
            job,
            delivery,
            permissions,
            stop_hook,
            watchdog,
        )
        self.claude, self.log, self.run = delivery.claude, stop_hook.log, stop_hook.run
        self.background = BackgroundCommands(self.claude, self.log, watchdog.session.mark)
        self.progress = ProgressRecorder(job, self.log.mask)
        self._wait: BackgroundWait | None = None
        """It is set between turns, while background commands keep the Run open."""
        self._checks_are_due = False
        self._has_started = False
        self.model_has_answered = False
        self._api_error: str | None = None
        self._reached_limit: RateLimitInfo | None = None
        self._pauses = list(api_errors.RETRY_PAUSES_SECONDS)

    def follow(self) -> Ending:
        while not (ending := self._handle(self._next())):
            pass
        if self.watchdog.ending:
            self.delivery.note_turn_over()
        return self.watchdog.ending or ending

    def _next(self) -> object:
        if not self.log.is_activity_shown:
            with suppress(Empty):
                return self.claude.inbox.get(timeout=_UNNOTICED_SECONDS)
            self.log.show_activity()
        if self._wait:
            try:
                return get_within(self.claude.inbox, 1)
            except Empty:
                return self._wait
        timeout = (
            settings.SILENCE_SECONDS if self._has_started else min(settings.SILENCE_SECONDS, _START_SECONDS)
        )
        try:
            return get_within(self.claude.inbox, timeout + self.log.command_seconds)
        except Empty:
            cause = _("Claude Code was silent for %(minutes)g minutes.") % {"minutes": timeout / 60}
            raise Interrupted(cause) from None

    def _handle(self, item: object) -> Ending | None:
        match item:
            case Connected():
                self.claude.note_processes()
            case NewMessages() if not self.watchdog.ending:
                self.delivery.send()
                self.permissions.reload()  # Afterwards, so that it has all that came with those messages.
            case Callback():
                self._has_started = True
                self._answer(item)
            case Backgrounded():
                self.background.begin(item)
                self.permissions.background_outputs += [Path(item.output)] if item.output else []
            case BackgroundWait():
                return self.watchdog.ending or self._check_background(item)
            case AssistantMessage():
                self._on_assistant(item)
            case UserMessage(uuid=str(key)) if key in self.delivery.in_flight:
                self.delivery.echoed.add(key)
            case UserMessage():
                if not item.parent_tool_use_id:  # The model hears of ended commands with a result.
                    self.background.is_news_due = False
                self.background.note_detached()
                self.progress.note_results(item)  # First, since a page updates when it sees the event.
                self.log.record_results(item, self.claude.last_result_at)
            case SystemMessage():
                self._has_started = True
                self._on_system(item.subtype, item.data)
            case RateLimitEvent(rate_limit_info=limit):
                self._reached_limit = limit if limit.status == "rejected" else None
                plan_usage.record(limit.raw)
            case ResultMessage():
                return self._end_turn(item)
            case Exited():
                return self.watchdog.ending or self._on_exit(item)
        return None

    def _answer(self, call: Callback) -> None:
        if call.kind == "stop":
            last_message = call.data.get("last_assistant_message") or ""
            call.answer.set_result(self._reason_to_continue(last_message))
        elif call.kind == "request":
            masked = {name: self._masked(value) for name, value in call.data.items()}
            call.answer.set_result(file_request(self.job, masked))
        elif not self.watchdog.ending:  # Left waiting, a call cannot start while the Run is being stopped.
            decided = self.permissions.answer(call, may_ask=not self.delivery.is_unanswered)
            if decided.may_run and call.data["tool_name"] not in _CHANGE_NO_FILES:
                self.log.calls.begin(call.data["tool_use_id"])
            call.answer.set_result(decided)
            if decided.may_run and call.data["tool_name"] == "Bash":
                self._note_command(call.data["tool_use_id"], call.data["tool_input"])

    def _reason_to_continue(self, last_message: str) -> str:
        self._checks_are_due = self._has_background_work
        if self._checks_are_due:  # Its files may be yet to come.
            self.stop_hook.save_draft(last_message)
            return ""
        return self.stop_hook.reason_to_continue(last_message, self.watchdog.stopping)

    @property
    def _has_background_work(self) -> bool:
        return bool(self.background.running) or self.background.is_news_due

    def _check_background(self, wait: BackgroundWait) -> Ending | None:
        """Ends the wait if it is over, with the checks that the Stop hook put off."""
        if self.delivery.in_flight:
            self._wait = None
            return None
        if not (overrun := wait.overrun()) and not wait.is_over():
            return None
        self._wait = None
        self.background.stop_all()
        self.background.is_news_due = False
        if reason := overrun or self._reason_to_continue(""):
            self.delivery.send(reason)
            return None
        return self.stop_hook.outcome()

    def _masked(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._masked(item) for item in value]
        return self.log.mask(value) if isinstance(value, str) else value

    def _note_command(self, call_id: str, arguments: dict[str, Any]) -> None:
        launch, asked = self.claude.launch, arguments.get("timeout")
        limit = asked / 1000 if isinstance(asked, int | float) and asked > 0 else launch.default_seconds
        self.log.begin_command(call_id, str(arguments.get("command")), min(limit, launch.max_seconds))

    def _on_assistant(self, message: AssistantMessage) -> None:
        if message.error or message.model == "<synthetic>":
            if not message.parent_tool_use_id:
                self._api_error = message.error
            return
        self.delivery.note_delivered(message.user_message_uuids or ())
        self.progress.note_reply(message)
        self.log.record_reply(message)
        self.permissions.note_reply(message)
        self._api_error, self._pauses = None, list(api_errors.RETRY_PAUSES_SECONDS)
        if not self.model_has_answered:
            self.model_has_answered = True
            holds.note_model_answered(self.run.started_at, self.claude.model)

    def _on_system(self, subtype: str, data: dict[str, Any]) -> None:
        self.background.note_message(subtype, data)
        if subtype == "init":
            self._wait = None
        elif subtype == "compact_boundary":
            self.claude.nested.forget()
            self.log.notice(_("Claude Code has summarised the conversation to make room."))
        elif subtype == "api_retry":
            error, attempt = data.get("error"), data.get("attempt", 1)
            said = f"HTTP {data['error_status']}" if data.get("error_status") else _("no connection")
            if error in api_errors.LOGIN_ERRORS and attempt > 1:  # The first retry may refresh a token.
                self.watchdog.stop(api_errors.ending_for(error, said))
            elif attempt == 1:
                self.log.notice(_("The API request failed (%(said)s); trying again.") % {"said": said})

    def _end_turn(self, result: ResultMessage) -> Ending | None:
        listed = result.user_message_uuids or []
        if not result.is_error:
            self.delivery.note_delivered(listed)
        self.delivery.note_seen(listed)
        self.delivery.note_turn_over()
        usage.record_turn(self.run, result.model_usage or {}, result.usage or {})
        if self.watchdog.ending:
            return self.watchdog.ending
        waiting = result.deferred_tool_use.id if result.deferred_tool_use else self.permissions.stopped_at
        if waiting and (permission := self.permissions.permission_for(waiting)):
            if self.background.running:  # They end with the Run, and the log says so.
                self.background.stop_all()
            return Ending(RunStatus.DEFERRED, permission=permission)
        if (result.terminal_reason or "").startswith("aborted"):  # A SIGINT that was not ours.
            raise Interrupted(_("Claude Code stopped: %(cause)s") % {"cause": result.terminal_reason})
        if result.is_error and not self._only_lacked_a_verdict(result):
            return self._after_error(result.result or "; ".join(result.errors or ()) or result.subtype)
        # A resumed session first notes the background commands that it lost, in a turn with no model call.
        if not (listed or result.result or self.delivery.in_flight or self.model_has_answered):
            self._has_started = False
            return None
        self.permissions.forget_answers()
        self.stop_hook.save_draft(result.result or "")
        if self.delivery.in_flight:  # It came during the last reply, and starts another turn.
            self.stop_hook.send_backs, self._has_started = 0, False
            return None
        if self._has_background_work or self._checks_are_due:
            self._wait = BackgroundWait(self.background)
            return None
        return self.stop_hook.outcome()

    def _only_lacked_a_verdict(self, result: ResultMessage) -> bool:
        """Returns whether a finished turn is an error only because auto mode could not check a call."""
        finished = (result.subtype, result.terminal_reason, result.stop_reason) == (
            "success",
            "completed",
            "end_turn",
        )
        return finished and self.claude.launch.auto_mode and not self._api_error

    def _after_error(self, said: str) -> Ending | None:
        _check_transcript(said)
        is_resumed, has_answered = self.delivery.has_history, self.model_has_answered
        if api_errors.is_dead_end(self._api_error, said, is_resumed=is_resumed, has_answered=has_answered):
            raise DeadEnd(said, api_errors.ending_for(self._api_error, said))
        if self._api_error != api_errors.TRANSIENT_ERROR or not self._pauses:
            return api_errors.ending_for(self._api_error, said, self._reached_limit, self.claude.model)
        pause = self._pauses.pop(0)
        self.log.notice(_("%(said)s Trying again in %(seconds)s s.") % {"said": said, "seconds": pause})
        if self.watchdog.stopping.wait(pause):
            return self.watchdog.ending
        self.delivery.send(prompt.CONTINUE)
        return None

    def _on_exit(self, exited: Exited) -> Ending:
        if self._has_started or exited.was_killed:
            raise Interrupted(_("Claude Code stopped: %(cause)s") % {"cause": exited.cause})
        _check_transcript(exited.cause)
        reason = _("Claude Code did not start: %(cause)s") % {"cause": exited.cause}
        if self.delivery.has_history:  # It may have choked on the transcript.
            raise DeadEnd(exited.cause, failure(FailType.AGENT_ERROR, reason))
        return failure(FailType.AGENT_ERROR, reason)


def _check_transcript(error: str) -> None:
    if "No conversation found" in error or "is already in use" in error:
        raise UnreadableTranscript
