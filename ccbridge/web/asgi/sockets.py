"""The private socket has everything. The public one has only what a chat host must reach."""

from django.conf import settings
from starlette.types import Scope

MCP_PATHS = frozenset({"/mcp", "/mcp/"})
PUBLIC_PATHS = MCP_PATHS | {
    "/.well-known/oauth-protected-resource",
    "/.well-known/oauth-protected-resource/mcp",
    "/.well-known/oauth-authorization-server",
    "/authorize",
    "/token",
    "/revoke",
}


def is_public(scope: Scope) -> bool:
    """By the port that was reached. A tunnel passes on whatever Host its caller sends."""
    _host, port = scope.get("server") or (None, None)
    return port == settings.PUBLIC_PORT
