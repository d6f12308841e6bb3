"""These ASGI layers see each request before Django or the MCP server does."""


def __getattr__(name: str) -> object:
    """Loads `application` on first use, since that sets Django up."""
    if name != "application":
        raise AttributeError(name)
    from ccbridge.web.asgi.app import application

    return application
