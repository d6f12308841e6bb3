"""A mask keeps known secret values out of what is stored and shown."""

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
        values = {value for value in _secrets(repo) if len(value) >= _SHORTEST and not value.startswith("/")}
        self._values = sorted(values, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, "[secret]")
        return text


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
