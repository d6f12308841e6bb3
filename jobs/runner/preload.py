"""Whatever is loaded before the fork costs a runner neither time nor memory."""

from importlib import import_module

from django.apps import apps
from django.conf import settings
from django.utils import translation

from ccbridge.core.lean_imports import import_with_deferred_models
from repos.git.command import load_gitpython


def preload() -> None:
    """Loads what a runner would load on first use. It opens no connection and starts no thread."""
    import_with_deferred_models("jobs.runner.main")
    for name in ("anyio._backends._asyncio", "anyio._core._subprocesses", "encodings.utf_8_sig"):
        import_module(name)
    import_module("jobs.runner.tool_server").warm_up()
    load_gitpython()
    for code, _name in settings.LANGUAGES:
        with translation.override(code):
            translation.gettext("queued")
    for model in apps.get_models():  # Django fills many caches as it compiles a model's first query.
        str(model._base_manager.filter(pk__in=[1]).select_related().query)
