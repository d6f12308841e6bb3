"""A mask keeps known secret values out of what is stored and shown."""

import os
import re
from collections.abc import Iterator

from django.conf import settings

from ccbridge.core.errors import Refusal
from repos.launcher import claude_variables
from repos.settings import RepoSettings

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|_AUTH$|HEADERS", re.IGNORECASE)
_SHORTEST = 8  # A shorter value would match ordinary words.


class Mask:
    def __init__(self, repo: RepoSettings) -> None:
        values = {value for value in _secrets(repo) if len(value) >= _SHORTEST and not _is_path(value)}
        self._values = sorted(values, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for value in self._values:
            if value in text:  # A phrase with a secret becomes a plain string, and so has no translations.
                text = text.replace(value, "[secret]")
        return text

    def unless_secret(self, text: str) -> str:
        """Returns `text`, or nothing if it holds a secret, for a value that is of no use once masked."""
        return text if self(text) == text else ""


def _is_path(value: str) -> bool:
    """Returns whether a value names a file or folder that exists. A base64 key can begin with a slash too."""
    return value.startswith("/") and os.path.exists(value)  # noqa: PTH110 (Path.exists raises for a long name)


def _secrets(repo: RepoSettings) -> Iterator[str]:
    service = settings.SERVICE_ENVIRONMENT
    yield from (settings.SECRET_KEY, str(settings.DATABASES["default"].get("PASSWORD") or ""))
    yield from settings.NOTIFY_URLS
    yield from (service.get(name, "") for name in repo.env_pass)
    for variables in (service, repo.env, _claude_variables()):
        yield from (value for name, value in variables.items() if _SECRET_NAME.search(name))


def _claude_variables() -> dict[str, str]:
    try:
        return claude_variables()
    except Refusal:  # The launcher reports it.
        return {}
