"""The event log stores what Claude Code says and does, with secrets masked."""

import json
from collections.abc import Mapping
from typing import Any

from claude_agent_sdk import AssistantMessage, TextBlock, ToolResultBlock, ToolUseBlock, UserMessage
from django.utils import timezone

from ccbridge.core.language import translations_of
from ccbridge.core.phrases import joined
from ccbridge.core.text import shorten, storable
from jobs import lifecycle
from jobs.models import Denial, EventKind, Run
from repos.checkpoints import CallLog
from repos.policy import Verdict
from repos.secrets import Mask

MAX_TOOL_CHARACTERS = 100_000
_SUBJECTS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "title", "description")


class EventLog:
    def __init__(self, run: Run, mask: Mask) -> None:
        self.run = run
        self.mask = mask
        self.calls = CallLog()
        """It records when calls that may change files are running."""
        self._tools: dict[str, str] = {}
        self._refusals: dict[str, str] = {}
        self._commands: dict[str, dict[str, Any]] = {}
        self._shown: dict[str, Any] | None = None

    def write(self, kind: EventKind, text: str, **data: Any) -> None:
        lifecycle.log(self.run.job_id, kind, self.mask(text), **data)

    def notice(self, text: str) -> None:
        self.write(EventKind.NOTICE, text)

    def record_reply(self, message: AssistantMessage) -> None:
        for block in message.content:
            if isinstance(block, TextBlock) and block.text.strip():
                self.write(EventKind.AGENT, block.text)
            elif isinstance(block, ToolUseBlock):
                self._tools[block.id] = block.name
                self.write(EventKind.TOOL_CALL, self._truncated(_describe_in_full(block)), tool=block.name)

    def record_results(self, message: UserMessage, arrived_at: int) -> None:
        for block in message.content:
            if not isinstance(block, ToolResultBlock):
                continue
            self.calls.end(block.tool_use_id, at=arrived_at)
            tool = self._tools.pop(block.tool_use_id, "")
            if refusal := self._refusals.pop(block.tool_use_id, None):
                self.write(EventKind.DENIAL, refusal, tool=tool)
            else:
                text = self._truncated(_as_text(block.content))
                self.write(EventKind.TOOL_RESULT, text, tool=tool, is_error=bool(block.is_error))
            self.end_command(block.tool_use_id)

    def record_refusal(self, call_id: str, command: str, verdict: Verdict) -> None:
        """Stores a denial. Its event follows with the call's result, so that it stands after the call."""
        shown, reason = storable(self._truncated(command)), storable(self.mask(verdict.reason))
        self._refusals[call_id] = joined("\n", [shown, reason])
        Denial.objects.create(
            job_id=self.run.job_id,
            turn=self.run.number,
            command=shown,
            reason=reason,
            translations=translations_of(reason),
            shape=storable(self.mask(verdict.shape)),
            shapes=[storable(self.mask(shape)) for shape in verdict.shapes],
            folder=storable(self.mask.unless_secret(verdict.folder)),
        )

    def begin_command(self, call_id: str, command: str, limit_seconds: float) -> None:
        text, now = storable(shorten(self.mask(command), 500)), timezone.now().isoformat()
        self._commands[call_id] = {"text": text, "started_at": now, "limit_seconds": limit_seconds}

    def end_command(self, call_id: str) -> None:
        if self._commands.pop(call_id, None) and self._shown:
            self.show_activity()

    @property
    def is_activity_shown(self) -> bool:
        return self._shown is next(iter(self._commands.values()), None)

    @property
    def command_seconds(self) -> float:
        """Returns how long the commands now running may keep Claude Code silent."""
        return max((command["limit_seconds"] for command in self._commands.values()), default=0)

    def show_activity(self) -> None:
        self._shown = next(iter(self._commands.values()), None)
        Run.objects.filter(pk=self.run.pk).update(activity=self._shown)

    def _truncated(self, text: str) -> str:
        text = self.mask(text)  # First, or the cut could leave half a secret.
        if (surplus := len(text) - MAX_TOOL_CHARACTERS) <= 0:
            return text
        half = MAX_TOOL_CHARACTERS // 2
        return f"{text[:half]}\n… {surplus:,} characters left out …\n{text[-half:]}"


def describe_call(name: str, tool_input: Mapping[str, Any]) -> str:
    """Returns a Bash call's command, or any other call's tool and what it acts on."""
    subject = str(next((tool_input[key] for key in _SUBJECTS if key in tool_input), ""))
    return subject if name == "Bash" else f"{name} {subject}".strip()


def _describe_in_full(call: ToolUseBlock) -> str:
    subject = next((key for key in _SUBJECTS if key in call.input), None)
    rest = {} if call.name == "Bash" else {key: item for key, item in call.input.items() if key != subject}
    details = (f"{key}: {_as_text(item)}" for key, item in rest.items())
    return "\n".join([describe_call(call.name, call.input), *details])


def _as_text(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list) and all(isinstance(part, dict) and "type" in part for part in content):
        return "\n".join(str(part.get("text", f"[{part['type']}]")) for part in content)
    return json.dumps(content, ensure_ascii=False)
