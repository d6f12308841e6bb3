"""The job's row shows what Claude Code is at: the model that answers, and that model's checklist."""

from typing import Any

from claude_agent_sdk import AssistantMessage, ToolResultBlock, ToolUseBlock, UserMessage

from ccbridge.core.text import shorten, storable
from jobs.models import Job
from jobs.models.checklist import ChecklistItem
from repos.secrets import Mask

MAX_ITEM_CHARACTERS = 500


class ProgressRecorder:
    def __init__(self, job: Job, mask: Mask) -> None:
        self.job, self.mask = job, mask
        self._proposed: dict[str, Any] = {}
        """Maps the id of each TodoWrite call to its list, until Claude Code has accepted or rejected it."""
        self._is_stale = bool(job.progress and job.progress.is_complete)
        """A list that an earlier Run completed says nothing about this one."""

    def note_reply(self, message: AssistantMessage) -> None:
        if message.parent_tool_use_id:  # A subagent has a model and a list of its own.
            return
        self._store("model_used", storable(message.model)[:200])
        if self._is_stale:
            self._is_stale = False
            self._store("checklist", [])
        for block in message.content:
            if isinstance(block, ToolUseBlock) and block.name == "TodoWrite":
                self._proposed[block.id] = block.input.get("todos")

    def note_results(self, message: UserMessage) -> None:
        for block in message.content:
            if isinstance(block, ToolResultBlock):
                todos = self._proposed.pop(block.tool_use_id, None)
                if isinstance(todos, list) and not block.is_error:
                    self._store("checklist", [self._item(todo) for todo in todos])

    def _item(self, todo: dict[str, Any]) -> ChecklistItem:
        text, active_text = (self._line(todo.get(key, "")) for key in ("content", "activeForm"))
        return {"text": text, "status": todo["status"], "active_text": active_text}

    def _line(self, text: str) -> str:
        return storable(shorten(" ".join(self.mask(text).split()), MAX_ITEM_CHARACTERS))

    def _store(self, field: str, value: object) -> None:
        if getattr(self.job, field) != value:
            setattr(self.job, field, value)
            Job.objects.filter(pk=self.job.pk).update(**{field: value})
