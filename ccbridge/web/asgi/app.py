"""Builds the ASGI application that `serve` runs."""

import os

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "ccbridge.settings")
_django = get_asgi_application()

from ccbridge.web.asgi.gateway import Gateway  # noqa: E402 (it needs the apps loaded)

application = Gateway(_django)
