import itertools
import os
import shutil
import subprocess
from contextlib import contextmanager, suppress

import requests

from ccbridge.core import processes
from tests.support.bridge import PATIENCE_SECONDS, free_port
from tests.support.cached_tools import installed_by
from tests.support.forges.hosted import HostedRepo
from tests.support.helpers import eventually

_CONFIG = """
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = 2
[cron.update_checker]
ENABLED = false
"""


class Gitea:
    """It gives two items a page, so that every longer list is paged."""

    def __init__(self, folder):
        self.folder, self.port, self.numbers = folder, free_port(), itertools.count(1)
        self.url = f"http://127.0.0.1:{self.port}"
        (folder / "app.ini").write_text(_CONFIG.format(port=self.port))
        cached = installed_by("forge-tools") / "gitea/bin/gitea"
        self.command = [shutil.which("gitea") or cached, "-w", folder, "-c", folder / "app.ini"]
        self.env = {"HOME": str(folder), "PATH": os.environ["PATH"]}
        self.session = requests.Session()
        self.session.trust_env = False

    @contextmanager
    def running(self):
        with (self.folder / "web.log").open("w") as log:
            process = subprocess.Popen([*self.command, "web"], env=self.env, stdout=log, stderr=log)
        try:
            eventually(self._is_up, PATIENCE_SECONDS, (self.folder / "web.log").read_text)
            self.tokens = {name: self._add_user(name) for name in ("owner", "colleague")}
            yield self
        finally:
            processes.end_tree(process.pid)
            process.wait()

    def _is_up(self):
        with suppress(requests.RequestException):
            return self.session.get(f"{self.url}/api/healthz", timeout=5).ok

    def _add_user(self, name):
        user = (f"--username={name}", "--password=only-for-tests", f"--email={name}@example.com")
        command = [
            *self.command,
            "admin",
            "user",
            "create",
            *user,
            "--must-change-password=false",
            "--access-token",
        ]
        output = subprocess.run(command, env=self.env, capture_output=True, text=True, check=True).stdout
        return next(line for line in output.splitlines() if "token" in line).split()[-1]

    def request(self, user, method, path, **body):
        headers = {"Authorization": f"Bearer {self.tokens[user]}"}
        return self.session.request(method, f"{self.url}/api/v1{path}", json=body or None, headers=headers)

    def call(self, user, method, path, **body):
        response = self.request(user, method, path, **body)
        assert response.ok, response.text
        return response.json() if response.content else None


class GiteaRepo(HostedRepo):
    kind = "gitea"

    def __init__(self, gitea, folder):
        name = f"app{next(gitea.numbers)}"
        self.gitea, self.folder, self.path = gitea, folder, f"/repos/owner/{name}"
        self.url, self.token = f"{gitea.url}/owner/{name}.git", gitea.tokens["owner"]
        self.colleague_url = self.url.replace("//", f"//colleague:{gitea.tokens['colleague']}@")
        gitea.call("owner", "POST", "/user/repos", name=name, default_branch="main", private=True)
        self._as_owner("PUT", "/collaborators/colleague", permission="write")

    def _as_owner(self, method, path, **body):
        return self.gitea.call("owner", method, self.path + path, **body)

    def _as_colleague(self, method, path, **body):
        return self.gitea.call("colleague", method, self.path + path, **body)

    def connect(self, checkout):
        super().connect(checkout)
        eventually(lambda: not self._as_owner("GET", "")["empty"])
        pushers = {
            "enable_push": True,
            "enable_push_whitelist": True,
            "push_whitelist_usernames": ["colleague"],
        }
        checks = {"enable_status_check": True, "status_check_contexts": ["ci"]}
        self._as_owner(
            "POST",
            "/branch_protections",
            rule_name="main",
            block_on_rejected_reviews=True,
            **pushers,
            **checks,
        )

    def settle(self):
        for pull in self.pulls():
            if pull["state"] == "open":
                tip, path = self.tip(pull["head"]["ref"]), f"/pulls/{pull['number']}"
                eventually(lambda tip=tip, path=path: self._as_owner("GET", path)["head"]["sha"] == tip)

    def pulls(self):
        return self._as_owner("GET", "/pulls?state=all&sort=oldest")

    def require_signed_commits(self):
        self._as_owner("PATCH", "/branch_protections/main", require_signed_commits=True)

    def allow_only_squash(self):
        styles = {"allow_merge_commits": False, "allow_squash_merge": True, "default_merge_style": "squash"}
        self._as_owner("PATCH", "", has_pull_requests=True, **styles)

    def post_status(self, head, state, name="ci", text="", url=""):
        self._as_colleague(
            "POST", f"/statuses/{head}", state=state, context=name, description=text, target_url=url
        )

    def request_changes(self, number, text, path, line_text):
        line = {"path": path, "body": line_text, "new_position": 1}
        self._as_colleague(
            "POST", f"/pulls/{number}/reviews", event="REQUEST_CHANGES", body=text, comments=[line]
        )

    def approve(self, number):
        self._as_colleague("POST", f"/pulls/{number}/reviews", event="APPROVED", body="Good")

    def comment(self, number, text):
        self._as_colleague("POST", f"/issues/{number}/comments", body=text)

    def edit(self, number, **fields):
        self._as_colleague("PATCH", f"/pulls/{number}", **fields)

    def merge(self, number, style):
        path, options = f"{self.path}/pulls/{number}/merge", {"Do": style, "delete_branch_after_merge": True}
        eventually(lambda: self.gitea.request("colleague", "POST", path, **options).ok)
