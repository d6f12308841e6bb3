"""A GitHub on loopback, with real git behind it. It gives two items a page."""

import base64
import itertools
import json
import os
import subprocess
import threading
import traceback
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.support.checkouts import script
from tests.support.forges.hosted import HostedRepo
from tests.support.forges.openapi import Operation
from tests.support.helpers import git

_PAGE = 2
_COLLEAGUE = {"login": "colleague"}
_PROTECTION = '[ "$1" != refs/heads/main ] || [ -z "$REMOTE_USER" ] || { echo Protected branch; exit 1; }'


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        hub, url = self.server.hub, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            if hub.is_down:
                return
            if url.path.startswith("/api/v3/"):
                with hub.lock:
                    self._api(hub, url.path.removeprefix("/api/v3"), dict(parse_qsl(url.query)), body)
            else:
                self._git(hub, url, body)
        except ConnectionError:
            pass
        except Exception:
            hub.violations.append(f"{self.command} {self.path}\n{traceback.format_exc()}")

    do_GET = do_POST = do_PUT = do_PATCH = answer

    def _api(self, hub, path, query, body):
        hub.calls.append(f"{self.command} {path}")
        if self.headers["Authorization"] != f"Bearer {hub.token}":
            return self._send(
                401, {}, json.dumps({"message": f"Bad credentials: {self.headers['Authorization']}"}).encode()
            )
        if hub.rate_limit:
            return self._send(*hub.rate_limit, b'{"message": "API rate limit exceeded"}')
        operation, play, found = next(
            (operation, play, found)
            for operation, play in hub.routes
            if operation.method == self.command and (found := operation.pattern.fullmatch(path))
        )
        assert found.groups()[:2] == ("owner", "app")
        operation.check_request(query, body := json.loads(body) if body else None)
        status, facts = play(*found.groups()[2:], **(body or query))
        headers = self._page(facts, int(query.get("page", 1)))
        if not (hub.loses_answers and self.command != "GET"):
            self._send(status, headers, json.dumps(operation.reply(status, facts)).encode())
        return None

    def _page(self, facts, page):
        items = facts if isinstance(facts, list) else facts.get("statuses") or facts.get("check_runs") or []
        has_more = len(items) > page * _PAGE
        items[:] = items[(page - 1) * _PAGE : page * _PAGE]
        return {"Link": f'<{self.server.hub.site}/next?page={page + 1}>; rel="next"'} if has_more else {}

    def _git(self, hub, url, body):
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        if login.partition(":")[2] != hub.token:
            return self._send(401, {"WWW-Authenticate": 'Basic realm="GitHub"'}, b"")
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(hub.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "owner",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": url.path.removeprefix("/owner"),
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        output = subprocess.run(
            ["git", "http-backend"], env=variables, input=body, capture_output=True
        ).stdout
        head, _gap, content = output.partition(b"\r\n\r\n")
        return self._send(200, dict(line.split(": ", 1) for line in head.decode().splitlines()), content)

    def _send(self, status, headers, content):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


class GitHubRepo(HostedRepo):
    kind, token = "github", "ghp_only0for0tests"
    is_down = loses_answers = wants_signatures = False
    rate_limit = None
    """A status and headers with which to answer every API call."""

    def __init__(self, folder):
        self.folder, self.colleague_url = folder, folder / "app.git"
        git(folder, "init", "-q", "--bare", "-b", "main", "app.git")
        script(self.colleague_url / "hooks/update", _PROTECTION)
        self.lock, self.ids, self.methods = threading.RLock(), itertools.count(1), ["merge", "squash"]
        self.violations, self.calls, self.records, self.statuses, self.check_runs = [], [], [], {}, []
        routes = {
            "GET ": self._repository,
            "GET /pulls": self._list,
            "POST /pulls": self._create,
            "GET /pulls/{pull_number}": lambda number: (200, self._pull(number)),
            "PATCH /pulls/{pull_number}": self.edit,
            "PUT /pulls/{pull_number}/merge": self._merge,
            "GET /pulls/{pull_number}/reviews": self._lister("reviews"),
            "GET /pulls/{pull_number}/comments": self._lister("lines"),
            "GET /issues/{issue_number}/comments": self._lister("comments"),
            "GET /commits/{ref}/status": self._status,
            "GET /commits/{ref}/check-runs": self._check_runs,
        }
        self.routes = [
            (Operation(*route.replace(" ", " /repos/{owner}/{repo}").split()), play)
            for route, play in routes.items()
        ]

    @contextmanager
    def running(self):
        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            server.hub, self.site = self, f"http://127.0.0.1:{server.server_port}"
            self.url = f"{self.site}/owner/app.git"
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            try:
                yield self
            finally:
                server.shutdown()
        assert not self.violations, self.violations[0]

    # The API

    def _record(self, number):
        return self.records[int(number) - 1]

    def _repository(self):
        allowed = {"allow_merge_commit": "merge" in self.methods, "allow_squash_merge": True}
        return 200, {**allowed, "permissions": {"push": True}}

    def _pull(self, number):
        record = self._record(number)
        if record["state"] == "open":
            record["sha"] = self.tip(record["head"])
        return {
            **{name: record[name] for name in ("state", "title", "body")},
            "number": int(number),
            "html_url": f"{self.site}/owner/app/pull/{number}",
            "head": {"ref": record["head"], "sha": record["sha"], "repo": {"id": 1}},
            "base": {"ref": record["base"], "repo": {"id": 1}},
            "merged": "commit" in record,
            "merge_commit_sha": record.get("commit", "f" * 40),  # An open one names a trial merge.
            "mergeable": bool(self._merged_tree(record)) if record["state"] == "open" else None,
        }

    def _merged_tree(self, record):
        command = ["git", "merge-tree", "--write-tree", record["base"], record["sha"]]
        done = subprocess.run(command, cwd=self.colleague_url, capture_output=True, text=True)
        return "" if done.returncode else done.stdout.strip()

    def _list(self, state, head, **paging):
        found = [
            each for each in self.pulls() if (each["state"], f"owner:{each['head']['ref']}") == (state, head)
        ]
        return 200, [
            {name: value for name, value in each.items() if name not in ("merged", "mergeable")}
            for each in found
        ]

    def _create(self, **fields):
        if self._list("open", f"owner:{fields['head']}")[1] or not self.tip(fields["head"]):
            return 422, {"message": "Validation Failed"}
        self.records.append({**fields, "state": "open", "reviews": [], "lines": [], "comments": []})
        return 201, self._pull(len(self.records))

    def _lister(self, name):
        return lambda number, **paging: (200, list(self._record(number)[name]))

    def _status(self, head, **paging):
        return 200, {"statuses": list(self.statuses.get(head, {}).values())}

    def _check_runs(self, head, **paging):
        return 200, {"check_runs": [run for run in self.check_runs if run["head_sha"] == head]}

    def _merge(self, number, merge_method, sha):
        record, head = self._record(number), self._pull(number)["head"]["sha"]
        if sha != head:
            return 409, {"message": "Head branch was modified."}
        obstacles = {
            "Pull Request is not mergeable": record["state"] != "open" or not self._merged_tree(record),
            "This merge method is not allowed.": merge_method not in self.methods,
            'Required status check "ci" has not passed.': self.statuses.get(head, {})
            .get("ci", {})
            .get("state")
            != "success",
            "Changes were requested.": record["reviews"] and record["reviews"][-1]["state"] != "APPROVED",
            "Commits must have verified signatures.": self.wants_signatures,
        }
        if cause := next((cause for cause, applies in obstacles.items() if applies), None):
            return 405, {"message": cause}
        self.merge(number, merge_method)
        return 200, {"sha": record["commit"], "merged": True}

    # What people do

    def pulls(self):
        return [self._pull(number) for number in range(1, len(self.records) + 1)]

    def require_signed_commits(self):
        self.wants_signatures = True

    def allow_only_squash(self):
        self.methods = ["squash"]

    def post_status(self, head, state, name="ci", text="", url=""):
        status = {
            "id": next(self.ids),
            "state": state,
            "context": name,
            "description": text,
            "target_url": url,
        }
        self.statuses.setdefault(head, {})[name] = status

    def _written(self, text, **fields):
        return {"id": next(self.ids), "user": _COLLEAGUE, "body": text, **fields}

    def request_changes(self, number, text, path, line_text):
        with self.lock:
            self._record(number)["reviews"].append(review := self._written(text, state="CHANGES_REQUESTED"))
            line = self._written(line_text, path=path, line=1, pull_request_review_id=review["id"])
            self._record(number)["lines"].append(line)

    def approve(self, number):
        self._record(number)["reviews"].append(self._written("Good", state="APPROVED"))

    def comment(self, number, text):
        self._record(number)["comments"].append(self._written(text))

    def edit(self, number, **fields):
        self._record(number).update(fields)
        return 200, self._pull(number)

    def merge(self, number, style):
        with self.lock:
            record, head = self._record(number), self._pull(number)["head"]["sha"]
            parents = ("-p", record["base"], *(("-p", head) if style == "merge" else ()))
            commit = git(
                self.colleague_url, "commit-tree", *parents, "-m", record["title"], self._merged_tree(record)
            )
            git(self.colleague_url, "update-ref", f"refs/heads/{record['base']}", commit)
            git(self.colleague_url, "update-ref", f"refs/pull/{number}/head", head)
            git(self.colleague_url, "update-ref", "-d", f"refs/heads/{record['head']}")
            record.update(state="closed", commit=commit)
