"""Builds the addresses of the MCP server and its OAuth endpoints, never from a request's Host."""

from django.conf import settings
from starlette.types import Scope

from ccbridge.web.asgi.sockets import is_public


def issuer() -> str:
    """Returns the public address, or the private one if there is no public one."""
    return str(settings.OAUTH2_PROVIDER["OIDC_ISS_ENDPOINT"])


def mcp_url() -> str:
    return f"{issuer()}/mcp"


def origin_reached(scope: Scope) -> str:
    return settings.BASE_URL if settings.PUBLIC_PORT and not is_public(scope) else issuer()


def is_our_resource(url: str) -> bool:
    return url.lower().rstrip("/").removesuffix("/mcp") in (issuer().lower(), settings.BASE_URL.lower())
