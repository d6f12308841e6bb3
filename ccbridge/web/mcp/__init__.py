"""The MCP server. Only `server` imports the SDK, and only once a known caller has come."""
