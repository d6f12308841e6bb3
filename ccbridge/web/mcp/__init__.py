"""Holds the MCP server. Only `server` imports the SDK, and only after a caller has authenticated."""
