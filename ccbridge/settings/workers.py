"""The supervisor, its forks and background tasks start sooner and are smaller without the pages' apps."""

from ccbridge.settings.base import *  # noqa: F403
from ccbridge.settings.pages import LANGUAGE_CODE, LANGUAGES, LOCALE_PATHS  # noqa: F401

INSTALLED_APPS = ["ccbridge.supervisor", "jobs", "artifacts", "repos", "ccbridge.core", "django_q"]
DATABASES["default"].update(CONN_MAX_AGE=600, CONN_HEALTH_CHECKS=True)  # noqa: F405
