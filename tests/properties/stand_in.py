"""Stands in for Claude Code. It speaks to the real turn loop, in the runner's own thread."""

import subprocess
import threading
import time
import uuid
from collections import deque

from claude_agent_sdk import (
    AssistantMessage,
    ResultMessage,
    SystemMessage,
    ToolResultBlock,
    ToolUseBlock,
    UserMessage,
)

from jobs.runner.claude import Callback
from tests.support.runs import next_tick


class RunnerKilled(BaseException):
    """Unwinds the runner past all its handlers, so that the Run stays open."""


class StandIn:
    """`play` is given the stand-in, and yields what Claude Code would send."""

    processes = frozenset()
    is_open = False
    last_result_at = 0
    has_used_background = False

    def __init__(self, launch, play):
        self.launch, self.model, self.inbox = launch, launch.model, self
        self.interrupted = threading.Event()
        self._sent, self._posted, self._messages = [], deque(), play(self)

    def put(self, item):
        self._posted.append(item)

    def get(self, timeout=None):
        return self._posted.popleft() if self._posted else next(self._messages)

    def send(self, key, texts):
        self._sent.append(key)

    def interrupt(self):
        self.interrupted.set()

    def close(self):
        self._messages.close()

    def begin(self):
        yield SystemMessage("init", {})

    def ask_to_run(self, command):
        """Puts a Bash call to the runner, and returns its id and whether it may run."""
        call_id, arguments = str(uuid.uuid4()), {"command": command}
        block = ToolUseBlock(call_id, "Bash", arguments)
        yield AssistantMessage([block], "stand-in", user_message_uuids=list(self._sent))
        next_tick()
        call = {"tool_name": "Bash", "tool_input": arguments, "tool_use_id": call_id}
        yield (callback := Callback("tool", {**call, "cwd": str(self.launch.cwd)}))
        return call_id, callback.answer.result(0).allows

    def run(self, command):
        options = {"cwd": self.launch.cwd, "env": self.launch.start.environment}
        subprocess.run(["/bin/sh", "-c", command], stdin=subprocess.DEVNULL, capture_output=True, **options)

    def end_call(self, call_id):
        self.last_result_at = time.time_ns()
        yield UserMessage([ToolResultBlock(call_id, "")])
        next_tick()

    def may_stop(self, report):
        yield (callback := Callback("stop", {"last_assistant_message": report}))
        return not callback.answer.result(0)

    def end_turn(self, report):
        yield ResultMessage("success", 0, 0, False, 1, "", result=report, user_message_uuids=list(self._sent))
