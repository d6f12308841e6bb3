"""Implements OAuth, with which a hosted chat gets a token for /mcp."""
