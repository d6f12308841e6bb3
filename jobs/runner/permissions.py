"""Each tool call is decided by the command policy, the repo's `unlisted` setting and the owner's answers."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from claude_agent_sdk import AssistantMessage, ToolUseBlock
from django.utils.translation import gettext as _

from artifacts.models import Artifact
from ccbridge.core.text import shorten, storable, storable_json
from jobs import lifecycle
from jobs.models import Decision, DecisionKind, DecisionStatus
from jobs.runner.event_log import EventLog, describe_call
from jobs.runner.prompt import MESSAGE_FOLLOWS, unlisted_setting
from repos.policy import Rules, Verdict, judge_tool, refusal_text


@dataclass(frozen=True)
class ToolDecision:
    decision: Literal["allow", "deny", "defer"]
    message: str = ""
    """The model is told this."""
    tool_input: dict[str, Any] | None = None
    """If set, this runs in place of the call's own input."""

    @property
    def allows(self) -> bool:
        return self.decision == "allow"


class ToolPermissions:
    def __init__(self, job_id: int, log: EventLog) -> None:
        self.job_id = job_id
        self.log = log
        self.deferred: dict[str, Decision] = {}
        """Maps the id of each deferred call to the unsaved permission that it asks for."""
        self._allowed: set[str] = set()
        self._message_id: str | None = None
        self._message_calls: dict[str, str] = {}
        """Maps the id of each call in the model's latest message to its description."""
        permissions = Decision.objects.filter(job_id=job_id, kind=DecisionKind.PERMISSION, passed_on=False)
        self.settled = list(permissions.exclude(status=DecisionStatus.OPEN))
        """These are the owner's answers that no call has used up."""
        self.reload()

    def reload(self) -> None:
        """Reads the rules again, since the owner may widen them or accept the plan while the job runs."""
        job = lifecycle.get_job(self.job_id)
        workspace = job.workspace()
        reported = Artifact.objects.filter(job_id=self.job_id).exclude(source="")
        rules = workspace.rules(reported={Path(path) for path in reported.values_list("source", flat=True)})
        self.rules, self.unlisted = replace(rules, planning=job.planning), unlisted_setting(workspace)

    def note_reply(self, message: AssistantMessage) -> None:
        """Remembers the calls of the model's latest message, which arrives one block at a time."""
        if message.parent_tool_use_id:
            return
        if message.message_id != self._message_id:
            self._message_id, self._message_calls = message.message_id, {}
        for block in message.content:
            if isinstance(block, ToolUseBlock):
                self._message_calls[block.id] = describe_call(block.name, block.input)

    def permission_for(self, call_id: str) -> Decision | None:
        """Returns the permission that a deferred call asks for, naming the calls that ran ahead of it."""
        permission = self.deferred.get(call_id)
        ran = [self.log.mask(text) for key, text in self._message_calls.items() if key in self._allowed]
        if permission and ran:
            lead = _("Already ran, as an allowed part of the same step:")
            calls = _as_code("\n".join(shorten(text, 500) for text in ran))
            permission.body += storable(f"\n\n{lead}\n\n{calls}")
        return permission

    def decide(self, call: Mapping[str, Any], *, may_defer: bool) -> ToolDecision:
        if call["tool_use_id"] in self._allowed:
            return ToolDecision("allow")
        if self.deferred and not call.get("agent_id"):
            # It may depend on the call that waits. Claude Code tells the model to make it again afterwards.
            return ToolDecision("defer")
        decided = self._decide(call, may_defer)
        if decided.allows:
            self._allowed.add(call["tool_use_id"])
        return decided

    def _decide(self, call: Mapping[str, Any], may_defer: bool) -> ToolDecision:
        answered = self._use_answer(call)
        folder = (answered.call if answered and answered.call else call).get("cwd")
        cwd = Path(folder) if folder else None
        verdict = judge_tool(call["tool_name"], call["tool_input"], self._rules_for(call), cwd)
        if answered:
            if answered.status != DecisionStatus.ANSWERED:
                reason = f"The owner declined it. {answered.answer}".strip()
                refusal = self._refuse(call, Verdict("never", reason))
                return refusal if may_defer else replace(refusal, message=f"{reason} {MESSAGE_FOLLOWS}")
            if verdict.kind != "never":
                message = answered.answer and f"The owner permitted it: {answered.answer}"
                return ToolDecision("allow", message, self._with_cd(cwd, call))
        if verdict.kind == "allow" or (verdict.kind == "unlisted" and self.unlisted == "allow"):
            return ToolDecision("allow")
        if verdict.kind == "unlisted" and self.unlisted == "ask":
            # Deferring would silently end a subagent, or be overtaken by the message on its way.
            if may_defer and not call.get("agent_id"):
                self.deferred[call["tool_use_id"]] = self._permission(call, verdict)
                return ToolDecision("defer")
            why = "The owner cannot be asked from a subagent, or while a message of theirs is on its way."
            verdict = replace(verdict, reason=f"{verdict.reason} {why}")
        return self._refuse(call, verdict)

    def _with_cd(self, cwd: Path | None, call: Mapping[str, Any]) -> dict[str, Any] | None:
        """Puts `cd` before a command, since a resumed session has forgotten the folder that it was in."""
        if call["tool_name"] != "Bash" or not cwd or cwd.resolve() == self.rules.workspace.resolve():
            return None
        command = f"cd {shlex.quote(str(cwd))} || exit\n{call['tool_input'].get('command')}"
        return {**call["tool_input"], "command": command}

    def _rules_for(self, call: Mapping[str, Any]) -> Rules:
        if not call.get("transcript_path"):
            return self.rules
        # Claude Code saves long output beside the transcript, and tells the model to read it there.
        spilled = Path(call["transcript_path"]).with_suffix("") / "tool-results"
        return replace(self.rules, read_only=(*self.rules.read_only, spilled))

    def _use_answer(self, call: Mapping[str, Any]) -> Decision | None:
        """Finds the answer for this call and uses it up first, so that not even a crash lets it run twice."""
        this = _identity(call)
        for decision in self.settled:
            asked = decision.call or {}
            if asked.get("id") == this["id"] or all(
                asked.get(key) == this[key] for key in ("name", "input", "cwd")
            ):
                self.settled.remove(decision)
                Decision.objects.filter(pk=decision.pk).update(passed_on=True)
                return decision
        return None

    def forget_answers(self) -> None:
        """Drops unused answers at the end of a turn, so that none applies to some later call."""
        if self.settled:
            Decision.objects.filter(pk__in=[each.pk for each in self.settled]).update(passed_on=True)
            self.settled = []

    def _refuse(self, call: Mapping[str, Any], verdict: Verdict) -> ToolDecision:
        command = describe_call(call["tool_name"], call["tool_input"])
        self.log.record_refusal(call["tool_use_id"], command, verdict)
        return ToolDecision("deny", refusal_text(verdict, self.rules))

    def _permission(self, call: Mapping[str, Any], verdict: Verdict) -> Decision:
        command = self.log.mask(describe_call(call["tool_name"], call["tool_input"]))
        # The owner must be able to see all that they permit.
        whole = command if call["tool_name"] == "Bash" else json.dumps(call["tool_input"], ensure_ascii=False)
        if moved := self._with_cd(Path(call["cwd"]) if call.get("cwd") else None, call):
            whole = moved["command"]
        title = shorten(command, 500)
        body = verdict.reason if whole == title else f"{verdict.reason}\n\n{_as_code(whole)}"
        shape, folder = (
            storable(self.log.mask.unless_secret(each)) for each in (verdict.shape, verdict.folder)
        )
        return Decision(
            title=storable(title),
            body=storable(self.log.mask(body)),
            call={**_identity(call), "shape": shape, "folder": folder},
        )


def _identity(call: Mapping[str, Any]) -> dict[str, Any]:
    fields = {"id": "tool_use_id", "name": "tool_name", "input": "tool_input", "cwd": "cwd"}
    return storable_json({ours: call.get(theirs) for ours, theirs in fields.items()})


def _as_code(text: str) -> str:
    return "\n".join(f"    {line}" for line in text.splitlines())
