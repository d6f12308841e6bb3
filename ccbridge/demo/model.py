"""Imitates the Anthropic Messages API from scripts, using only the standard library.

Point the real Claude Code at it with ANTHROPIC_BASE_URL and a dummy API key.

A prompt selects a script with a marker such as ``[[script:hello]]``. The newest
marker in the conversation wins, and the step played is the number of assistant
messages after it. The position is therefore read from the request itself, so
concurrent sessions, resumed sessions and subagents need no bookkeeping.

A script is a list of steps. A step is a JSON-compatible dict (see ``say``,
``call`` and ``fail``), or a function from ``ModelRequest`` to such a dict:

    text      what the model says
    tools     [{"name": ..., "input": {...}}], the tool calls it makes
    error     {"status": 529, "type": ..., "message": ...}, sent instead of a reply
    times     with error: fail only this often, then play the step (the one
              stateful feature; counted per session and step)
    headers   extra response headers
    delay     seconds to wait before answering
    usage     token counts to report
    flagged   why auto mode's classifier blocks the step's calls, which it otherwise passes
    verdicts  "unavailable" if the classifier times out, or "none" for a gateway that drops them
"""

from __future__ import annotations

import json
import re
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

Json = dict[str, Any]

MARKER = re.compile(r"\[\[script:([\w.-]+)\]\]")
DEFAULT_USAGE = {"input_tokens": 1000, "output_tokens": 100}


def marker(name: str) -> str:
    return f"[[script:{name}]]"


def say(text: str, **extra: Any) -> Json:
    """Returns a step that ends the turn with text."""
    return {"text": text, **extra}


def call(name: str, /, **tool_input: Any) -> Json:
    """Returns a step that calls one tool."""
    return {"tools": [{"name": name, "input": tool_input}]}


def fail(status: int, error_type: str, message: str, **extra: Any) -> Json:
    """Returns a step that answers with an HTTP error."""
    return {"error": {"status": status, "type": error_type, "message": message}, **extra}


def _blocks(content: Any) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def _text(content: Any) -> str:
    return "\n".join(b["text"] for b in _blocks(content) if b.get("type") == "text")


@dataclass
class ToolResult:
    """Holds what Claude Code told the model about one tool call."""

    name: str
    input: Json
    text: str
    is_error: bool


@dataclass
class ModelRequest:
    """Records one HTTP request, without its credentials."""

    method: str
    path: str
    session_id: str | None = None
    body: Json = field(default_factory=dict)
    script: str | None = None
    step: int = 0
    at: float = field(default_factory=time.monotonic)

    @property
    def messages(self) -> list[Json]:
        return self.body.get("messages", [])

    def mentions(self, needle: str) -> bool:
        """Says whether the model can see ``needle`` in the system prompt or conversation."""
        visible = json.dumps([self.body.get("system"), self.messages], ensure_ascii=False)
        return json.dumps(needle, ensure_ascii=False)[1:-1] in visible

    def tool_results(self) -> dict[str, ToolResult]:
        """Returns the conversation's tool results, oldest first, by tool call id."""
        blocks = [b for message in self.messages for b in _blocks(message["content"])]
        calls = {b["id"]: b for b in blocks if b["type"] == "tool_use"}
        results = {}
        for block in blocks:
            if block["type"] == "tool_result":
                used = calls.get(block["tool_use_id"], {})
                results[block["tool_use_id"]] = ToolResult(
                    name=used.get("name", ""),
                    input=used.get("input", {}),
                    text=_text(block.get("content")),
                    is_error=bool(block.get("is_error")),
                )
        return results

    def locate(self) -> None:
        """Sets ``script`` and ``step`` from the newest marker outside tool results."""
        for message in self.messages:
            if message["role"] == "assistant":
                self.step += 1
            elif names := MARKER.findall(_text(message["content"])):
                self.script, self.step = names[-1], 0


Step = Json | Callable[[ModelRequest], Json]


class ScriptedModel:
    """Serves the scripts. Use it as ``with ScriptedModel({"name": [steps]}) as model: model.env()``."""

    def __init__(
        self,
        scripts: dict[str, list[Step]] | None = None,
        fallback: Step | None = None,
    ) -> None:
        self.scripts = dict(scripts or {})
        self.requests: list[ModelRequest] = []
        self._fallback = fallback or say("(mock: no script marker)")
        self._failures: Counter[tuple] = Counter()
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        handler = type("Handler", (_Handler,), {"mock": self})
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), handler)

    def __enter__(self) -> ScriptedModel:
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._stopping.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self._server.server_port}"

    def env(self) -> dict[str, str]:
        """Returns the environment variables that make Claude Code talk to this server."""
        return {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "dummy-key-for-the-mock",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def tool_results(self, script: str | None = None) -> list[ToolResult]:
        """Returns each tool result seen in requests (for ``script``, if given), once and in order."""
        seen: dict[str, ToolResult] = {}
        for request in list(self.requests):
            if script in (None, request.script):
                seen.update(request.tool_results())
        return list(seen.values())

    def _record(self, request: ModelRequest) -> None:
        self.requests.append(request)

    def _choose(self, request: ModelRequest) -> Json:
        if request.script is None:
            return self._fallback(request) if callable(self._fallback) else self._fallback
        if request.script not in self.scripts:
            return fail(400, "invalid_request_error", f"mock: no script {request.script!r}")
        steps = self.scripts[request.script]
        if request.step >= len(steps):
            return say("(mock: script finished)")
        step = steps[request.step]
        if callable(step):
            step = step(request)
        if "error" in step and "times" in step:
            key = (request.session_id, request.script, request.step)
            with self._lock:
                self._failures[key] += 1
                if self._failures[key] > step["times"]:
                    return {k: v for k, v in step.items() if k not in ("error", "headers")}
        return step


def _message(step: Json, model: str) -> Json:
    content = [{"type": "text", "text": step["text"]}] if step.get("text") else []
    for tool in step.get("tools", []):
        content.append({"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex[:24]}", **tool})
    return {
        "id": f"msg_{uuid.uuid4().hex[:24]}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": "tool_use" if step.get("tools") else "end_turn",
        "stop_sequence": None,
        "usage": {**DEFAULT_USAGE, **step.get("usage", {})},
    }


def _verdicts(step: Json, message: Json, request: ModelRequest) -> Json:
    """Returns the classifier's verdicts on the message's calls, if the request is from auto mode."""
    if not request.body.get("safeguards") or step.get("verdicts") == "none":
        return {}
    verdict = {"type": "evaluated", "outcome": "not_flagged"}
    if step.get("verdicts") == "unavailable":
        verdict = {"type": "unavailable", "reason": "timeout"}
    elif why := step.get("flagged"):
        verdict |= {"outcome": "flagged", "explanation": why}
    uses = {block["id"]: verdict for block in message["content"] if block["type"] == "tool_use"}
    status = {"type": "available", "tool_uses": uses}
    return {"safeguard_results": [{"type": "dangerous_tool_use", "status": status}]}


def _events(message: Json, verdicts: Json) -> Iterator[Json]:
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty = {**block, "text": ""}
            delta = {"type": "text_delta", "text": block["text"]}
        else:
            empty = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None, **verdicts},
        "usage": message["usage"],
    }
    yield {"type": "message_stop"}


class _Handler(BaseHTTPRequestHandler):
    mock: ScriptedModel
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _handle(self) -> None:
        raw = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        request = ModelRequest(
            method=self.command,
            path=urlsplit(self.path).path,
            session_id=self.headers.get("X-Claude-Code-Session-Id"),
            body=json.loads(raw) if raw else {},
        )
        request.locate()
        self.mock._record(request)
        if request.path == "/v1/messages":
            self._play(self.mock._choose(request), request)
        elif request.path == "/v1/messages/count_tokens":
            self._send(200, json.dumps({"input_tokens": len(raw) // 4}))
        else:
            self._play(fail(404, "not_found_error", "mock: no such route"), request)

    do_GET = do_HEAD = do_POST = _handle

    def _play(self, step: Json, request: ModelRequest) -> None:
        self.mock._stopping.wait(step.get("delay", 0))
        headers = step.get("headers", {})
        if "error" in step:
            error = dict(step["error"])
            status = error.pop("status")
            self._send(status, json.dumps({"type": "error", "error": error}), headers)
            return
        message = _message(step, request.body.get("model", "mock"))
        verdicts = _verdicts(step, message, request)
        if request.body.get("stream"):
            events = _events(message, verdicts)
            body = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
            self._send(200, body, {"Content-Type": "text/event-stream", **headers})
        else:
            self._send(200, json.dumps(message | verdicts), headers)

    def _send(self, status: int, body: str, headers: Json | None = None) -> None:
        data = body.encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(data), **(headers or {})}
        try:
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(data)
        except ConnectionError:
            pass  # The client was interrupted or killed.
