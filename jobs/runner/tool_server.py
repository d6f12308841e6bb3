"""This in-process MCP server gives a job its one tool of ours, `request_human`."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from claude_agent_sdk import McpSdkServerConfig, create_sdk_mcp_server, tool
from mcp.server import Server
from mcp.shared.memory import create_client_server_memory_streams
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter
from mcp.types.version import LATEST_HANDSHAKE_VERSION

_REQUEST_HELP = (
    "Ask the owner for something that only a person can do, such as signing a contract or passing an SMS"
    " check. It does not stop your work. Few are accepted a day. Questions belong in your report."
)
# Nothing is required here, so that an incomplete request is refused, and recorded, by our own rules.
_REQUEST_SCHEMA = {
    "type": "object",
    "properties": {
        "key": {"description": "A short, stable name, such as sign-contract"},
        "title": {"description": "One line"},
        "why": {"description": "Why it is needed, and why only a person can do it"},
        "steps": {"description": "What to do, step by step: text, or a list of texts"},
        "minutes": {"description": "How many minutes it will take them"},
    },
}
_CLIENT = {
    "protocolVersion": LATEST_HANDSHAKE_VERSION,
    "capabilities": {},
    "clientInfo": {"name": "cc-bridge", "version": "0"},
}
_HANDSHAKE: tuple[dict[str, Any], ...] = (
    {"id": 0, "method": "initialize", "params": _CLIENT},
    {"method": "notifications/initialized"},
    {"id": 1, "method": "tools/list"},
)


def tool_server(request_human: Callable[[Any], Awaitable[dict[str, Any]]]) -> McpSdkServerConfig:
    our_tool = tool("request_human", _REQUEST_HELP, _REQUEST_SCHEMA)(request_human)
    return create_sdk_mcp_server("ccbridge", tools=[our_tool])


def warm_up() -> None:
    """Goes through the handshake that Claude Code waits for, so that the models it needs are built."""

    async def never_called(_arguments: Any) -> dict[str, Any]:
        return {}

    asyncio.run(_shake_hands(tool_server(never_called)["instance"]))


async def _shake_hands(server: Server) -> None:
    async with create_client_server_memory_streams() as (client, streams), asyncio.TaskGroup() as tasks:
        tasks.create_task(server.run(*streams, server.create_initialization_options()))
        incoming, outgoing = client
        for fields in _HANDSHAKE:
            message = jsonrpc_message_adapter.validate_python({"jsonrpc": "2.0", **fields})
            await outgoing.send(SessionMessage(message))
            if "id" in fields:
                await incoming.receive()
        await outgoing.aclose()
