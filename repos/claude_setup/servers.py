"""This module copies the MCP servers that a repo's `mcp_servers` names from the owner's Claude Code."""

import json
from pathlib import Path
from typing import Any

from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from repos.claude_setup.sources import home, json_table, write_private
from repos.context import WorkspaceContext
from repos.launcher import claude_variables


def write_servers(context: WorkspaceContext) -> Path | None:
    """Returns a file with the servers' entries. They may hold tokens, so they stay off the command line."""
    if not (names := context.settings.mcp_servers):
        return None
    known = _owners_servers(context.settings.path)
    if missing := [name for name in names if name not in known]:
        detail = _(
            "Your Claude Code has no MCP server named %(name)s; add it with `claude mcp add`, or correct"
            " mcp_servers."
        )
        raise Refusal("setup", detail % {"name": missing[0]})
    return write_private(context, "mcp", json.dumps({"mcpServers": {name: known[name] for name in names}}))


def _owners_servers(checkout: Path) -> dict[str, Any]:
    """Returns the servers of the user scope, and over them those of this checkout's local scope."""
    file = Path(claude_variables().get("CLAUDE_CONFIG_DIR") or home(), ".claude.json")
    try:
        text = file.read_text(encoding="utf-8")
        return json_table(text, "mcpServers") | json_table(text, "projects", str(checkout), "mcpServers")
    except (OSError, ValueError):
        return {}
