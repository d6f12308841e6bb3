"""Tells the sockets apart: the private one, the public one for chat hosts, and the one for app previews."""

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
    """Says whether the request came to the public port.

    The Host header cannot tell, since a tunnel passes on whatever its caller sends.
    """
    _host, port = scope.get("server") or (None, None)
    return port == settings.PUBLIC_PORT


def is_for_previews(scope: Scope) -> bool:
    _host, port = scope.get("server") or (None, None)
    return port == settings.PREVIEW_PORT
