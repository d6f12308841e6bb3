"""Whatever is loaded before the fork costs a runner neither time nor memory."""

from importlib import import_module

from django.conf import settings
from django.db import connection
from django.utils import translation

from ccbridge.core.lean_imports import import_with_deferred_models
from jobs.models import Job
from repos.git.command import load_gitpython


def preload() -> None:
    """Loads what a runner would load on first use. It opens no connection and starts no thread."""
    import_with_deferred_models("jobs.runner.main")
    for name in ("anyio._backends._asyncio", "encodings.utf_8_sig"):
        import_module(name)
    load_gitpython()
    for code, _name in settings.LANGUAGES:
        with translation.override(code):
            translation.gettext("queued")
    Job.objects.all().query.get_compiler(connection=connection)
