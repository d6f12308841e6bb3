"""Each tool call is decided by the command policy, the repo's `unlisted` setting and the owner's answers."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from claude_agent_sdk import AssistantMessage, ToolUseBlock

from artifacts.models import Artifact
from ccbridge.core.language import gettext as _
from ccbridge.core.phrases import gettext_noop, joined
from ccbridge.core.text import shorten, storable, storable_json
from jobs import lifecycle
from jobs.models import Decision, DecisionKind, DecisionStatus
from jobs.runner.claude import Callback
from jobs.runner.event_log import EventLog, describe_call
from jobs.runner.prompt import MESSAGE_FOLLOWS, unlisted_setting
from repos.policy import Rules, Verdict, auto_mode_route, judge_tool, refusal_text

# Deferring would silently end a subagent, or be overtaken by the message on its way.
_CANNOT_ASK = gettext_noop(
    "The owner cannot be asked from a subagent, or while a message of theirs is on its way."
)
_BEING_ASKED = "This did not run: the owner is being asked for a permission. Wait for their answer."
_NO_VERDICT = "classifier unavailable"


@dataclass(frozen=True)
class ToolDecision:
    decision: Literal["allow", "deny", "defer", "auto", "stop"]
    """`auto` leaves the call to auto mode. `stop` ends the turn at a call that it is too late to defer."""
    message: str = ""
    """The model is told this."""
    tool_input: dict[str, Any] | None = None
    """If set, this runs in place of the call's own input."""

    @property
    def allows(self) -> bool:
        return self.decision == "allow"

    @property
    def may_run(self) -> bool:
        return self.decision in ("allow", "auto")


class ToolPermissions:
    def __init__(self, job_id: int, log: EventLog) -> None:
        self.job_id = job_id
        self.log = log
        self.deferred: dict[str, Decision] = {}
        """Maps the id of each deferred call to the unsaved permission that it asks for."""
        self.stopped_at: str | None = None
        """This is the id of the call among them that ended the turn instead of waiting in the session."""
        self.background_outputs: list[Path] = []
        """The model is told to read these files, which background commands write to."""
        self._allowed: set[str] = set()
        self._left_to_auto_mode: dict[str, tuple[Mapping[str, Any], Verdict]] = {}
        self._to_rewrite: set[str] = set()
        self._message_id: str | None = None
        self._message_calls: dict[str, str] = {}
        """Maps the id of each call in the model's latest message to its description."""
        permissions = Decision.objects.filter(job_id=job_id, kind=DecisionKind.PERMISSION, passed_on=False)
        self.settled = list(permissions.exclude(status=DecisionStatus.OPEN))
        """These are the owner's answers that no call has used up."""
        self._policy: tuple[Rules, str] | None = None

    def reload(self) -> None:
        """Has the next call read the rules again, since the owner may widen them or accept the plan."""
        self._policy = None

    @property
    def rules(self) -> Rules:
        return self._read_policy()[0]

    @property
    def unlisted(self) -> str:
        return self._read_policy()[1]

    def _read_policy(self) -> tuple[Rules, str]:
        if not self._policy:
            job = lifecycle.get_job(self.job_id)
            workspace = job.workspace()
            reported = Artifact.objects.filter(job_id=self.job_id).exclude(source="")
            rules = workspace.rules(reported=set(map(Path, reported.values_list("source", flat=True))))
            self._policy = replace(rules, planning=job.planning), unlisted_setting(workspace)
        return self._policy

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
        passed = {*self._allowed, *self._left_to_auto_mode}
        ran = [self.log.mask(text) for key, text in self._message_calls.items() if key in passed]
        if permission and ran:
            lead = _("Already ran, as an allowed part of the same step:")
            calls = _as_code("\n".join(shorten(text, 500) for text in ran))
            permission.body += joined("\n\n", ["", lead, storable(calls)])
        return permission

    def answer(self, callback: Callback, *, may_ask: bool) -> ToolDecision:
        """Decides a call before it runs, or after auto mode has blocked it or left it open."""
        data = callback.data
        if callback.kind != "tool" and (left := self._left_to_auto_mode.pop(data["tool_use_id"], None)):
            return self._after_auto_mode(*left, callback, may_ask)
        if callback.kind == "blocked":  # It is one that we have stopped or refused already.
            return ToolDecision("deny")
        return self.decide(data, may_defer=callback.kind == "tool" and may_ask)

    def _after_auto_mode(
        self, call: Mapping[str, Any], verdict: Verdict, callback: Callback, may_ask: bool
    ) -> ToolDecision:
        said = str(callback.data.get("reason") or "")
        if callback.kind == "blocked" and not said.lower().startswith(_NO_VERDICT):
            reason = gettext_noop("Auto mode blocked it: %(said)s") % {"said": said}
            return self._refuse(call, replace(verdict, reason=reason))
        said = said.rstrip(".") or gettext_noop("it asks")
        verdict = _adding(verdict, gettext_noop("Auto mode did not pass it: %(said)s.") % {"said": said})
        if not may_ask or call.get("agent_id"):
            return self._refuse(call, _adding(verdict, _CANNOT_ASK))
        if self.deferred:  # Another call of the same step is ending the turn.
            return ToolDecision("deny", _BEING_ASKED)
        self.stopped_at = call["tool_use_id"]
        self.deferred[call["tool_use_id"]] = self._permission(call, verdict, stopped=True)
        return ToolDecision("stop", _BEING_ASKED)

    def decide(self, call: Mapping[str, Any], *, may_defer: bool) -> ToolDecision:
        if call["tool_use_id"] in self._allowed:
            return ToolDecision("allow")
        if self.stopped_at:
            return ToolDecision("deny", _BEING_ASKED)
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
                reason = joined(" ", filter(None, [gettext_noop("The owner declined it."), answered.answer]))
                refusal = self._refuse(call, Verdict("never", reason))
                return refusal if may_defer else replace(refusal, message=f"{reason} {MESSAGE_FOLLOWS}")
            if verdict.kind != "never":
                message = answered.answer and f"The owner permitted it: {answered.answer}"
                return ToolDecision("allow", message, self._with_cd(cwd, call))
        if verdict.kind == "allow" or (verdict.kind == "unlisted" and self.unlisted == "allow"):
            return ToolDecision("allow")
        if verdict.kind == "unlisted" and self.unlisted == "auto":
            return self._in_auto_mode(call, verdict, may_defer)
        if verdict.kind == "unlisted" and self.unlisted == "ask":
            return self._ask(call, verdict, may_defer)
        return self._refuse(call, verdict)

    def _in_auto_mode(self, call: Mapping[str, Any], verdict: Verdict, may_defer: bool) -> ToolDecision:
        route, command = (
            auto_mode_route(verdict, self.rules),
            describe_call(call["tool_name"], call["tool_input"]),
        )
        # Claude Code starts in another mode, and gives no warning, where auto mode is not to be had.
        if route == "auto" and call.get("permission_mode") == "auto":
            self._left_to_auto_mode[call["tool_use_id"]] = call, verdict
            return ToolDecision("auto")
        if route == "rewrite" and command not in self._to_rewrite:
            self._to_rewrite.add(command)
            advice = gettext_noop(
                "Auto mode takes only plain lines; repeat the call if the owner must be asked."
            )
            return self._refuse(call, _adding(verdict, advice))
        return self._ask(call, verdict, may_defer)

    def _ask(self, call: Mapping[str, Any], verdict: Verdict, may_defer: bool) -> ToolDecision:
        if not may_defer or call.get("agent_id"):
            return self._refuse(call, _adding(verdict, _CANNOT_ASK))
        self.deferred[call["tool_use_id"]] = self._permission(call, verdict)
        return ToolDecision("defer")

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
        return replace(self.rules, read_only=(*self.rules.read_only, spilled, *self.background_outputs))

    def _use_answer(self, call: Mapping[str, Any]) -> Decision | None:
        """Finds the answer for this call and uses it up first, so that not even a crash lets it run twice."""
        this = _identity(call)
        for decision in self.settled:
            asked = decision.call or {}
            if asked.get("id") == this["id"] or _effect(asked) == _effect(this):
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

    def _permission(self, call: Mapping[str, Any], verdict: Verdict, *, stopped: bool = False) -> Decision:
        command = self.log.mask(describe_call(call["tool_name"], call["tool_input"]))
        # The owner must be able to see all that they permit.
        whole = command if call["tool_name"] == "Bash" else json.dumps(call["tool_input"], ensure_ascii=False)
        if moved := self._with_cd(Path(call["cwd"]) if call.get("cwd") else None, call):
            whole = moved["command"]
        title = shorten(command, 500)
        body = verdict.reason if whole == title else verdict.reason + f"\n\n{_as_code(whole)}"
        shape, folder, *shapes = (
            storable(self.log.mask.unless_secret(each))
            for each in (verdict.shape, verdict.folder, *verdict.shapes)
        )
        suggested = {"shape": shape, "shapes": shapes if all(shapes) else [], "folder": folder}
        return Decision(
            title=storable(title),
            body=storable(self.log.mask(body)),
            call={**_identity(call), **suggested, "stopped": stopped},
        )


def _adding(verdict: Verdict, sentence: str) -> Verdict:
    return replace(verdict, reason=joined(" ", [verdict.reason, sentence]))


def _identity(call: Mapping[str, Any]) -> dict[str, Any]:
    fields = {"id": "tool_use_id", "name": "tool_name", "input": "tool_input", "cwd": "cwd"}
    return storable_json({ours: call.get(theirs) for ours, theirs in fields.items()})


def _effect(identity: Mapping[str, Any]) -> tuple[Any, ...]:
    """Returns what a call does, without a command's description, which the model may word anew."""
    arguments = dict(identity.get("input") or {})
    if identity.get("name") == "Bash":
        arguments.pop("description", None)
    return identity.get("name"), arguments, identity.get("cwd")


def _as_code(text: str) -> str:
    return "\n".join(f"    {line}" for line in text.splitlines())
