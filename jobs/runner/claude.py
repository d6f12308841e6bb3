"""This wraps one Claude Code process. The SDK runs in a thread, and puts all it receives in one queue."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Literal, cast

import psutil
from claude_agent_sdk import (
    ClaudeAgentOptions,
    ClaudeSDKClient,
    HookMatcher,
    PermissionResultAllow,
    PermissionResultDeny,
    ToolPermissionContext,
    UserMessage,
)

from jobs.runner.launch import Launch
from jobs.runner.tool_server import tool_server
from repos.claude_setup.instructions import NestedInstructions

_CLOSING_SECONDS = 1.5
_TIMED_OUT = "The command timed out and was stopped. Pass a longer `timeout`, or use run_in_background."


@dataclass(frozen=True)
class Callback:
    """Claude Code has called a hook or one of our tools, and waits until `answer` is set."""

    kind: Literal["tool", "confirm", "blocked", "stop", "request"]
    data: dict[str, Any]
    answer: Future[Any] = field(default_factory=Future)


@dataclass(frozen=True)
class Backgrounded:
    """A command goes on in the background, although its call has returned."""

    task_id: str
    command: str
    output: str


@dataclass(frozen=True)
class _StopCommand:
    task_id: str


@dataclass(frozen=True)
class _SetModel:
    name: str


class Connected:
    pass


@dataclass(frozen=True)
class Exited:
    cause: str
    was_killed: bool


class Claude:
    def __init__(self, launch: Launch, session_id: str, *, resume: bool, fork_of: Path | None = None) -> None:
        self.launch = launch
        self.model = launch.model
        self.inbox: SimpleQueue[object] = SimpleQueue()
        self.processes: set[psutil.Process] = set()
        """These are Claude Code itself and what wraps it, as opposed to the commands it runs."""
        self.has_used_background = False
        self.last_result_at = 0
        """The latest tool result arrived at this time, however long it then waits in the inbox."""
        self.nested = NestedInstructions(launch.setup.instructions)
        self._stderr: deque[str] = deque(maxlen=20)
        self._outbox: asyncio.Queue[
            dict[str, Any] | _StopCommand | _SetModel | Literal["interrupt", "close"]
        ] = asyncio.Queue()
        self._loop = asyncio.new_event_loop()
        options = self._with_callbacks(launch.options(session_id, resume=resume))
        if fork_of:
            options.resume, options.fork_session = str(fork_of), True
        self._thread = threading.Thread(target=self._run, args=[options], daemon=True)
        self._thread.start()

    @property
    def is_open(self) -> bool:
        return self._thread.is_alive()

    def can_serve(self, launch: Launch) -> bool:
        return self.is_open and self.launch == launch and self.model == launch.model

    def note_processes(self) -> None:
        self.processes = set(psutil.Process().children(recursive=True))

    def send(self, uuid: str, texts: Sequence[str]) -> None:
        message = {"role": "user", "content": [{"type": "text", "text": text} for text in texts]}
        self._post({"type": "user", "uuid": uuid, "message": message, "parent_tool_use_id": None})

    def set_model(self, name: str) -> None:
        self.model = name
        self._post(_SetModel(name))

    def interrupt(self) -> None:
        self._post("interrupt")

    def stop_command(self, task_id: str) -> None:
        self._post(_StopCommand(task_id))

    def close(self) -> None:
        """Gives Claude Code a moment to save its transcript. The caller ends what is left."""
        self._post("close")
        self._thread.join(_CLOSING_SECONDS)

    def _post(self, item: Any) -> None:
        with suppress(RuntimeError):  # It has gone, and the inbox says so.
            self._loop.call_soon_threadsafe(self._outbox.put_nowait, item)

    def _run(self, options: ClaudeAgentOptions) -> None:
        cause, exit_code = "It exited.", 0
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._run_client(ClaudeSDKClient(options)))
        except Exception as error:
            cause, exit_code = str(error).partition("\nError output")[0], getattr(error, "exit_code", 0) or 0
        self.inbox.put(Exited("\n".join([cause, *self._stderr]), was_killed=not 0 <= exit_code <= 128))

    async def _run_client(self, client: ClaudeSDKClient) -> None:
        await client.connect()
        self.inbox.put(Connected())
        reading, writing = asyncio.create_task(self._read(client)), asyncio.create_task(self._write(client))
        try:
            await asyncio.wait([reading, writing], return_when=asyncio.FIRST_COMPLETED)
            if reading.done():
                reading.result()
        finally:
            reading.cancel()
            writing.cancel()
            await client.disconnect()

    async def _read(self, client: ClaudeSDKClient) -> None:
        async for message in client.receive_messages():
            if isinstance(message, UserMessage):
                self.last_result_at = time.time_ns()
            self.inbox.put(message)

    async def _write(self, client: ClaudeSDKClient) -> None:
        while (item := await self._outbox.get()) != "close":
            with suppress(Exception):  # The reader learns why.
                if isinstance(item, dict):
                    await client.query(_stream_of(item))
                elif isinstance(item, _StopCommand):
                    await asyncio.wait_for(client.stop_task(item.task_id), _CLOSING_SECONDS)
                elif isinstance(item, _SetModel):
                    await asyncio.wait_for(client.set_model(item.name), _CLOSING_SECONDS)
                else:
                    await asyncio.wait_for(client.interrupt(), _CLOSING_SECONDS)

    def _with_callbacks(self, options: ClaudeAgentOptions) -> ClaudeAgentOptions:
        # The runner's own clocks end a wait; a Stop hook also runs the repo's check.
        timeout = self.launch.max_seconds + 3600
        options.hooks = {
            "PreToolUse": [HookMatcher(hooks=[self._before_tool], timeout=timeout, on_failure="block")],
            "PostToolUse": [HookMatcher(matcher="Bash", hooks=[self._after_command], timeout=timeout)],
            "Stop": [HookMatcher(hooks=[self._before_stop], timeout=timeout)],
        }
        if self.launch.auto_mode:  # The SDK's types leave this hook out.
            options.hooks[cast(Any, "PermissionDenied")] = [
                HookMatcher(hooks=[self._after_block], timeout=timeout)
            ]
        options.can_use_tool = self._confirm_tool
        options.mcp_servers = {"ccbridge": tool_server(self._request_human)}
        options.stderr = lambda line: self._stderr.append(line[:500])
        return options

    async def _ask(self, kind: Any, data: Any) -> Any:
        await asyncio.sleep(0)  # Lets the messages that came before it into the inbox first.
        self.inbox.put(call := Callback(kind, data))
        return await asyncio.shield(asyncio.wrap_future(call.answer))

    async def _before_tool(self, data: Any, _id: str | None, _context: Any) -> Any:
        decided = await self._ask("tool", data)
        if decided.decision == "auto":
            return {}
        output = {"hookEventName": "PreToolUse", "permissionDecision": decided.decision}
        nested = self.nested.for_call(data) if decided.allows else ""
        if message := "\n\n".join(filter(None, [decided.message, nested])):
            output["additionalContext" if decided.allows else "permissionDecisionReason"] = message
        if decided.tool_input:
            output["updatedInput"] = decided.tool_input
        elif decided.allows and data["tool_name"] == "Agent":
            # In the background, a subagent could go on after the report.
            output["updatedInput"] = {**data["tool_input"], "run_in_background": False}
        return {"hookSpecificOutput": output}

    async def _after_command(self, data: Any, _id: str | None, _context: Any) -> Any:
        response, call = data.get("tool_response"), data["tool_input"]
        if not isinstance(response, dict) or not (task_id := response.get("backgroundTaskId")):
            return {}
        self.has_used_background = True
        if call.get("run_in_background"):
            self.inbox.put(Backgrounded(task_id, call["command"], response.get("backgroundOutputPath") or ""))
            return {}
        # At its timeout Claude Code moves a command to the background, which would lift the repo's limit.
        self.stop_command(task_id)
        result = {"stdout": response.get("stdout") or "", "stderr": _TIMED_OUT, "interrupted": False}
        return {"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": result}}

    async def _confirm_tool(
        self, name: str, tool_input: dict[str, Any], context: ToolPermissionContext
    ) -> PermissionResultAllow | PermissionResultDeny:
        """Answers Claude Code, which asks about paths such as `.vscode/` and what auto mode leaves open."""
        data = {"tool_name": name, "tool_input": tool_input, "tool_use_id": context.tool_use_id}
        decided = await self._ask("confirm", {**data, "reason": context.decision_reason})
        if decided.allows:
            return PermissionResultAllow()
        return PermissionResultDeny(message=decided.message, interrupt=decided.decision == "stop")

    async def _after_block(self, data: Any, _id: str | None, _context: Any) -> Any:
        if (await self._ask("blocked", data)).decision == "stop":
            self.interrupt()
            await asyncio.sleep(_CLOSING_SECONDS)  # An answer would let the turn go on before that arrives.
        return {}

    async def _before_stop(self, data: Any, _id: str | None, _context: Any) -> Any:
        reason = await self._ask("stop", data)
        return {"decision": "block", "reason": reason} if reason else {}

    async def _request_human(self, arguments: dict[str, Any]) -> dict[str, Any]:
        outcome = await self._ask("request", arguments)
        return {"content": [{"type": "text", "text": outcome.sentence}], "is_error": not outcome.accepted}


async def _stream_of(message: dict[str, Any]) -> AsyncIterator[dict[str, Any]]:
    yield message
