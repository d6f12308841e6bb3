"""The turn loop follows Claude Code from the first message of an attempt to its last result."""

from queue import Empty
from typing import Any

from claude_agent_sdk import AssistantMessage, RateLimitEvent, ResultMessage, SystemMessage, UserMessage
from django.conf import settings
from django.utils.translation import gettext as _

from ccbridge.core.clock import get_within
from jobs.human_queue import file_request
from jobs.models import FailType, Job, RunStatus
from jobs.queue import holds
from jobs.queue.endings import Ending, failure
from jobs.runner import api_errors, prompt
from jobs.runner.claude import Callback, Connected, Exited
from jobs.runner.delivery import MessageDelivery
from jobs.runner.permissions import ToolPermissions
from jobs.runner.stop_hook import StopHook
from jobs.runner.watchdog import NewMessages, Watchdog
from jobs.services import usage

_START_SECONDS = 90
# A subagent's own calls come to us one by one.
_CHANGE_NO_FILES = ("Read", "Glob", "Grep", "TodoWrite", "Agent", "WebFetch", "WebSearch")


class Interrupted(Exception):
    """Claude Code died or hung, so the Run may be resumed. The argument says what happened."""


class UnreadableTranscript(Exception):
    pass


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
        self._has_started = False
        self._model_has_answered = False
        self._api_error: str | None = None
        self._limit_resets_at: int | None = None
        self._pauses = list(api_errors.RETRY_PAUSES_SECONDS)

    def follow(self) -> Ending:
        while not (ending := self._handle(self._next())):
            pass
        if self.watchdog.ending:
            self.delivery.note_turn_over()
        return self.watchdog.ending or ending

    def _next(self) -> object:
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
            case AssistantMessage():
                self._on_assistant(item)
            case UserMessage(uuid=str(key)) if key in self.delivery.in_flight:
                self.delivery.echoed.add(key)
            case UserMessage():
                self.log.record_results(item, self.claude.last_result_at)
            case SystemMessage():
                self._has_started = True
                self._on_system(item.subtype, item.data)
            case RateLimitEvent(rate_limit_info=limit) if limit.status == "rejected":
                self._limit_resets_at = limit.resets_at
            case ResultMessage():
                return self._end_turn(item)
            case Exited():
                return self.watchdog.ending or self._on_exit(item)
        return None

    def _answer(self, call: Callback) -> None:
        if call.kind == "stop":
            last_message = call.data.get("last_assistant_message") or ""
            call.answer.set_result(self.stop_hook.reason_to_continue(last_message, self.watchdog.stopping))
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
        self.log.record_reply(message)
        self.permissions.note_reply(message)
        self._api_error, self._pauses = None, list(api_errors.RETRY_PAUSES_SECONDS)
        if not self._model_has_answered:
            self._model_has_answered = True
            holds.note_model_answered(self.run.started_at)

    def _on_system(self, subtype: str, data: dict[str, Any]) -> None:
        if subtype == "compact_boundary":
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
            return Ending(RunStatus.DEFERRED, permission=permission)
        if (result.terminal_reason or "").startswith("aborted"):  # A SIGINT that was not ours.
            raise Interrupted(_("Claude Code stopped: %(cause)s") % {"cause": result.terminal_reason})
        if result.is_error and not self._only_lacked_a_verdict(result):
            return self._after_error(result.result or "; ".join(result.errors or ()) or result.subtype)
        self.permissions.forget_answers()
        self.stop_hook.save_draft(result.result or "")
        if self.delivery.in_flight:  # It came during the last reply, and starts another turn.
            self.stop_hook.send_backs, self._has_started = 0, False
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
        if self._api_error != api_errors.TRANSIENT_ERROR or not self._pauses:
            return api_errors.ending_for(self._api_error, said, self._limit_resets_at)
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
        return failure(
            FailType.AGENT_ERROR, _("Claude Code did not start: %(cause)s") % {"cause": exited.cause}
        )


def _check_transcript(error: str) -> None:
    if "No conversation found" in error or "is already in use" in error:
        raise UnreadableTranscript
