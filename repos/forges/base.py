"""Defines what a forge says about a pull request, and the calls that GitHub and Gitea share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.text import shorten
from repos.forges.client import Client, Rejected
from repos.git.remotes import Address

_MAX_TEXT = 8000
_STATUS_STATES = {"pending": "pending", "failure": "failure", "error": "failure"}


@dataclass(frozen=True)
class Pull:
    number: int
    url: str
    state: str
    """It is open, merged or closed."""
    head: str
    base: str
    body: str
    merge_commit: str
    has_conflict: bool


@dataclass(frozen=True)
class Check:
    key: str
    """It is new each time that the check runs."""
    name: str
    state: str
    """It is pending, success or failure."""
    text: str
    url: str


@dataclass(frozen=True)
class Comment:
    key: str
    author: str
    text: str
    place: str = ""
    """It names the file and the line of a comment on the code."""
    requests_changes: bool = False


class Forge(ABC):
    def __init__(self, address: Address, token: str) -> None:
        self.address = address
        self.client = self._connect(f"/repos/{quote(address.owner)}/{quote(address.name)}", token)

    @abstractmethod
    def _connect(self, path: str, token: str) -> Client:
        """Returns a client for the repository, which is at `path` in the API."""

    @abstractmethod
    def _open_pulls(self, branch: str) -> Iterator[Any]:
        """Yields open pull requests, among them any from `branch`."""

    @abstractmethod
    def _merge(self, number: int, head: str) -> None:
        """Merges in a way that the repository allows, unless the pull request has left `head`."""

    @abstractmethod
    def _checks(self, head: str) -> Iterator[Check]:
        """Yields the latest result of each check."""

    @abstractmethod
    def _line_comments(self, number: int, reviews: list[Any]) -> Iterator[Comment]:
        """Yields the comments on lines of the code."""

    @contextmanager
    def _parsing(self) -> Iterator[None]:
        try:
            yield
        except (LookupError, TypeError, AttributeError):
            raise self.client.unexpected() from None

    def can_push(self) -> bool:
        with self._parsing():
            return bool(self.client.get("").get("permissions", {}).get("push"))

    def find(self, branch: str) -> Pull | None:
        """Returns the open pull request from this repository's `branch`."""
        with self._parsing():
            for data in self._open_pulls(branch):
                is_own = (data["head"]["repo"] or {}).get("id") == data["base"]["repo"]["id"]
                if is_own and data["head"]["ref"] == branch:
                    return _pull(data)
        return None

    def create(self, *, branch: str, base: str, title: str, body: str) -> Pull:
        with self._parsing():
            return _pull(self.client.send("POST", "/pulls", head=branch, base=base, title=title, body=body))

    def read(self, number: int) -> Pull:
        with self._parsing():
            return _pull(self.client.get(f"/pulls/{number}"))

    def describe(self, number: int, body: str) -> None:
        self.client.send("PATCH", f"/pulls/{number}", body=body)

    def merge(self, number: int, head: str) -> None:
        try:
            with self._parsing():
                self._merge(number, head)
        except Rejected as rejection:
            if rejection.http_status == 409 and self.read(number).head != head:
                detail = _("The pull request has changed on the forge; look at it again, then merge.")
                raise Refusal("head_changed", detail) from None
            raise

    def checks(self, head: str) -> list[Check]:
        with self._parsing():
            return sorted(self._checks(head), key=lambda check: check.name)

    def comments(self, number: int) -> list[Comment]:
        """Returns what people wrote, without approvals and reviews that are still drafts."""
        with self._parsing():
            reviews = [
                each for each in self.client.items(f"/pulls/{number}/reviews") if each["state"] != "PENDING"
            ]
            talk = [comment("comment", each) for each in self.client.items(f"/issues/{number}/comments")]
            verdicts = [_review(each) for each in reviews if each["state"] not in ("APPROVED", "DISMISSED")]
            found = (*verdicts, *self._line_comments(number, reviews), *talk)
        return [each for each in found if each.text or each.requests_changes]

    def _statuses(self, head: str, state_key: str) -> Iterator[Check]:
        for data in self.client.items(f"/commits/{head}/status", "statuses"):
            state = _STATUS_STATES.get(data[state_key], "success")
            yield check(
                f"status-{head[:12]}-{data['id']}",
                data["context"],
                state,
                data["description"],
                data["target_url"],
            )


def check(key: str, name: str, state: str, text: str | None, url: str | None) -> Check:
    return Check(key, shorten(name, 200), state, shorten(text or "", _MAX_TEXT), _link(url))


def comment(kind: str, data: Any, place: str = "", *, requests_changes: bool = False) -> Comment:
    author, text = (data["user"] or {}).get("login", ""), shorten((data.get("body") or "").strip(), _MAX_TEXT)
    return Comment(f"{kind}-{data['id']}", author, text, place, requests_changes)


def line_comment(data: Any, line: int | None) -> Comment:
    return comment("line", data, f"{data['path']}:{line}" if line else data["path"])


def _review(data: Any) -> Comment:
    return comment("review", data, requests_changes=data["state"] in ("CHANGES_REQUESTED", "REQUEST_CHANGES"))


def _pull(data: Any) -> Pull:
    return Pull(
        number=data["number"],
        url=_link(data["html_url"]),
        state="merged" if data.get("merged") else data["state"],
        head=data["head"]["sha"],
        base=data["base"]["ref"],
        body=(data["body"] or "").replace("\r\n", "\n").strip(),
        merge_commit=(data.get("merged") and data.get("merge_commit_sha")) or "",
        has_conflict=data.get("mergeable") is False,
    )


def _link(url: str | None) -> str:
    """Returns the address if a page may link to it. Whoever posts a check chooses its address."""
    return url if url and url.startswith(("https://", "http://")) else ""
