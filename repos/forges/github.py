"""Adapts GitHub's REST API, on github.com or an Enterprise Server."""

from collections.abc import Iterator
from typing import Any

from repos.forges.base import Check, Comment, Forge, check, line_comment
from repos.forges.client import Client

_METHODS = {"merge": "allow_merge_commit", "squash": "allow_squash_merge", "rebase": "allow_rebase_merge"}
_PASSED = ("success", "neutral", "skipped")


class GitHub(Forge):
    def _connect(self, path: str, token: str) -> Client:
        root = (
            "https://api.github.com" if self.address.host == "github.com" else f"{self.address.site}/api/v3"
        )
        return Client(root + path, token, accept="application/vnd.github+json", page_size={"per_page": 100})

    def _open_pulls(self, branch: str) -> Iterator[Any]:
        return self.client.items("/pulls", state="open", head=f"{self.address.owner}:{branch}")

    def _merge(self, number: int, head: str) -> None:
        repository = self.client.get("")
        method = next((name for name, key in _METHODS.items() if repository.get(key)), "merge")
        self.client.send("PUT", f"/pulls/{number}/merge", merge_method=method, sha=head)

    def _checks(self, head: str) -> Iterator[Check]:
        yield from self._statuses(head, "state")
        for run in self.client.items(f"/commits/{head}/check-runs", "check_runs"):
            outcome = "success" if run["conclusion"] in _PASSED else "failure"
            state = outcome if run["status"] == "completed" else "pending"
            text = "\n".join(filter(None, (run["output"][part] for part in ("title", "summary", "text"))))
            yield check(f"run-{run['id']}", run["name"], state, text, run["html_url"])

    def _line_comments(self, number: int, reviews: list[Any]) -> Iterator[Comment]:
        submitted = {None, *(review["id"] for review in reviews)}
        for data in self.client.items(f"/pulls/{number}/comments"):
            if data["pull_request_review_id"] in submitted:
                yield line_comment(data, data.get("line") or data.get("original_line"))
