"""Adapts Gitea's REST API."""

import time
from collections.abc import Iterator
from typing import Any

from repos.forges.base import Check, Comment, Forge, line_comment
from repos.forges.client import Client, Rejected

_CHECKING_SECONDS = 15


class Gitea(Forge):
    def _connect(self, path: str, token: str) -> Client:
        url = f"{self.address.site}/api/v1{path}"
        return Client(url, token, accept="application/json", page_size={"limit": 50})

    def _open_pulls(self, branch: str) -> Iterator[Any]:
        return self.client.items("/pulls", state="open")  # Gitea has no filter for the branch.

    def _merge(self, number: int, head: str) -> None:
        style = self.client.get("").get("default_merge_style") or "merge"
        deadline = time.monotonic() + _CHECKING_SECONDS
        while True:
            try:
                # Gitea ignores GitHub's `sha`, and would merge any head.
                self.client.send("POST", f"/pulls/{number}/merge", Do=style, head_commit_id=head)
                return
            except Rejected as rejection:
                # It says so while it looks for conflicts, which it does after every push.
                if "try again later" not in rejection.detail or time.monotonic() > deadline:
                    raise
            time.sleep(1)

    def _checks(self, head: str) -> Iterator[Check]:
        return self._statuses(head, "status")

    def _line_comments(self, number: int, reviews: list[Any]) -> Iterator[Comment]:
        for review in (each for each in reviews if each["comments_count"]):
            for data in self.client.get(f"/pulls/{number}/reviews/{review['id']}/comments"):
                yield line_comment(data, data["position"] or data["original_position"])
