import json

from tests.support.commands import Installation

# The messages are those that the bundled Claude Code sends before its first request.
HANDSHAKE_AFTER_PRELOAD = """
import asyncio, cProfile, json, threading
import django
django.setup()
from jobs.runner.preload import preload
preload()
from claude_agent_sdk._internal.sdk_mcp_bridge import SdkMcpBridge
from jobs.runner.tool_server import tool_server

async def shake_hands():
    bridge = SdkMcpBridge("ccbridge", tool_server(asyncio.sleep)["instance"])
    client = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "", "version": ""}}
    await bridge.handle({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": client})
    await bridge.handle({"jsonrpc": "2.0", "method": "notifications/initialized"})
    return await bridge.handle({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})

threads = threading.active_count()
with cProfile.Profile() as profile:
    answer = asyncio.run(shake_hands())
called = {getattr(entry.code, "co_name", "") for entry in profile.getstats()}
tools = [each["name"] for each in answer["result"]["tools"]]
print(json.dumps({"threads": threads, "tools": tools, "builds_models": "generate_schema" in called}))
"""


def test_a_runner_finds_the_models_of_its_tool_server_built_and_no_thread_started(tmp_path):
    installation = Installation(tmp_path, DJANGO_SETTINGS_MODULE="ccbridge.settings.workers")

    done = installation.python("-c", HANDSHAKE_AFTER_PRELOAD)

    assert done.stderr == ""
    assert json.loads(done.stdout) == {"threads": 1, "tools": ["request_human"], "builds_models": False}
