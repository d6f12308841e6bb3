"""Makes a forge's HTTP calls, and turns each failure into a refusal that holds no token."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.text import shorten, storable, storable_json

if TYPE_CHECKING:
    from requests import PreparedRequest, Response

SECONDS = 20
_MAX_PAGES = 40
_LEAST_WAIT, _LONGEST_WAIT = 60, 3600


class RateLimited(Refusal):
    def __init__(self, host: str, seconds: float) -> None:
        detail = _("%(host)s asks for a pause in requests; try again in %(minutes)s min.")
        super().__init__("rate_limited", detail % {"host": host, "minutes": max(1, round(seconds / 60))})
        self.seconds = seconds


class Rejected(Refusal):
    """Says that the forge understood a request, and would not do it."""

    def __init__(self, host: str, http_status: int, cause: str) -> None:
        super().__init__("forge_refused", _("%(host)s refused: %(cause)s") % {"host": host, "cause": cause})
        self.http_status = http_status


class Client:
    def __init__(self, url: str, token: str, *, accept: str, page_size: dict[str, int]) -> None:
        self._url, self._token, self._accept, self._page_size = url, token, accept, page_size
        self.host = urlsplit(url).netloc

    def get(self, path: str) -> Any:
        return self._json(self._request("GET", path))

    def send(self, method: str, path: str, **body: Any) -> Any:
        response = self._request(method, path, json=body)
        return self._json(response) if response.content else None

    def items(self, path: str, key: str = "", **query: str) -> Iterator[Any]:
        """Yields the items of every page. Pages are asked for by number, so the token follows no link."""
        count = 0
        for page in range(1, _MAX_PAGES + 1):
            response = self._request("GET", path, params={**query, **self._page_size, "page": page})
            data = self._json(response)
            items = (data[key] if key else data) or []
            yield from items
            count += len(items)
            has_more = "next" in response.links or count < _number(response, "X-Total-Count")
            if not (items and has_more):
                return

    def _request(self, method: str, path: str, **options: Any) -> "Response":
        import requests  # Most services never talk to a forge, and need not hold it in memory.

        headers = {"Accept": self._accept, "User-Agent": "cc-bridge"}
        try:
            response = requests.request(
                method, self._url + path, headers=headers, auth=self._sign, timeout=SECONDS, **options
            )
        except requests.RequestException as error:
            raise self._unreachable(type(error).__name__) from None
        if not response.ok:
            raise self._refusal(response)
        return response

    def _sign(self, request: "PreparedRequest") -> "PreparedRequest":
        # As `auth`, since ~/.netrc would replace a plain header.
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request

    def _json(self, response: "Response") -> Any:
        try:
            return storable_json(response.json())
        except ValueError:
            raise self.unexpected() from None

    def unexpected(self) -> Refusal:
        detail = _("%(host)s gave an unexpected answer; check the repo's forge setting and its remote.")
        return Refusal("forge_setup", detail % {"host": self.host})

    def _unreachable(self, cause: str) -> Refusal:
        detail = _("%(host)s cannot be reached (%(cause)s); try again later.")
        return Refusal("forge_unreachable", detail % {"host": self.host, "cause": cause})

    def _refusal(self, response: "Response") -> Refusal:
        status, cause = response.status_code, self._cause(response)
        is_spent = response.headers.get("X-RateLimit-Remaining") == "0" or "Retry-After" in response.headers
        if status == 429 or (status == 403 and (is_spent or "rate limit" in cause.lower())):
            return RateLimited(self.host, _wait(response))
        if status >= 500:
            return self._unreachable(f"HTTP {status}")
        if status in (401, 403, 404):  # A forge hides a private repository behind 404.
            detail = _(
                "%(host)s refused (%(cause)s); check that the token may write to the repo and read issues."
            )
            return Refusal("forge_token", detail % {"host": self.host, "cause": cause})
        return Rejected(self.host, status, cause)

    def _cause(self, response: "Response") -> str:
        sentences = []
        with suppress(ValueError, AttributeError, TypeError):
            data = response.json()
            sentences.append(data.get("message"))
            sentences += [each.get("message") for each in data.get("errors") or []]
        cause = ": ".join(each for each in sentences if each and isinstance(each, str))
        return (
            shorten(storable(cause).replace(self._token, "[secret]"), 1000) or f"HTTP {response.status_code}"
        )


def _wait(response: "Response") -> float:
    seconds: float = _number(response, "Retry-After")
    if not seconds and response.headers.get("X-RateLimit-Remaining") == "0":
        seconds = _number(response, "X-RateLimit-Reset") - time.time()
    return min(seconds, _LONGEST_WAIT) if seconds > 0 else _LEAST_WAIT


def _number(response: "Response", header: str) -> int:
    value = response.headers.get(header, "")
    return int(value) if value.isdecimal() else 0
