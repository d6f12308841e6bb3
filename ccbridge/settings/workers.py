"""For the runners and the clusters, which start sooner and take less memory without the pages' apps."""

from ccbridge.settings.base import *  # noqa: F403
from ccbridge.settings.pages import LANGUAGE_CODE, LANGUAGES, LOCALE_PATHS  # noqa: F401

INSTALLED_APPS = ["jobs", "artifacts", "repos", "ccbridge.core", "django_q"]
DATABASES["default"].update(CONN_MAX_AGE=600, CONN_HEALTH_CHECKS=True)  # noqa: F405
