"""Whatever is loaded before the fork costs a runner neither time nor memory."""

from importlib import import_module

from django.apps import apps
from django.conf import settings
from django.utils import translation

from ccbridge.core.lean_imports import import_with_deferred_models
from repos.git.command import load_gitpython

# Claude Code asks for our one MCP tool before its first request, and these models would be built meanwhile.
_HANDSHAKE = (
    *("Tool", "ToolsCapability", "ServerCapabilities", "JSONRPCResponse"),
    *("InitializeRequest", "InitializeRequestParams", "InitializeResult", "InitializedNotification"),
    *("NotificationParams", "ListToolsRequest", "PaginatedRequestParams", "ListToolsResult"),
)


def preload() -> None:
    """Loads what a runner would load on first use. It opens no connection and starts no thread."""
    import_with_deferred_models("jobs.runner.main")
    for name in ("anyio._backends._asyncio", "anyio._core._subprocesses", "encodings.utf_8_sig"):
        import_module(name)
    for name in _HANDSHAKE:
        getattr(import_module("mcp.types"), name).model_rebuild()
    load_gitpython()
    for code, _name in settings.LANGUAGES:
        with translation.override(code):
            translation.gettext("queued")
    for model in apps.get_models():  # Django fills many caches as it compiles a model's first query.
        str(model._base_manager.filter(pk__in=[1]).select_related().query)
