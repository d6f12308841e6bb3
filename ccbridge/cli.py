"""The `ccbridge` command, which is also `manage.py`."""

import os
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line


def main() -> None:
    # Not setdefault: a shell set up for another Django project must not redirect us.
    os.environ["DJANGO_SETTINGS_MODULE"] = "ccbridge.settings"
    try:
        import ccbridge.settings  # noqa: F401
    except ImproperlyConfigured as problem:
        sys.exit(str(problem))
    execute_from_command_line(["ccbridge", *sys.argv[1:]])
