"""Holds the job card that a chat host shows beside `get_job`, as MCP Apps specifies."""
