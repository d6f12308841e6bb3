"""What the owner does with each job, over HTTP, retrying whatever the chaos cuts off."""

import sys
import time
import uuid
from contextlib import suppress

import requests

from ccbridge.demo.model import say
from tests.support.bridge import AT_REST
from tests.support.steps import bash

PATIENCE_SECONDS = 600
# It holds a lock on its folder, so that a second agent at work there leaves a trace.
WORK = """\
import fcntl, os, sys, time
try:
    fcntl.flock(os.open(".", os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
except BlockingIOError:
    open(os.environ["OVERLAPS"], "a").write(f"{os.getcwd()} {sys.argv[1]}\\n")
time.sleep(1)
open(sys.argv[1], "w").write("work")
"""


def add_repos(bridge):
    common = {"allow": [f"{sys.executable} work.py"], "env": {"OVERLAPS": str(bridge.root / "overlaps")}}
    modes = {"code-a": "worktree", "code-b": "worktree", "album": "direct"}
    return {
        name: bridge.add_repo(name, {"work.py": WORK}, mode=mode, **common) for name, mode in modes.items()
    }


class Story:
    def __init__(self, bridge, number, repo, chance):
        self.bridge, self.number, self.repo = bridge, number, repo
        [self.kind] = chance.choices(["plain", "decision", "steer", "cancel"], [3, 3, 3, 1])
        self.pause = chance.uniform(0, 6)
        self.words, self.files, self.revivals, self.job = [], [], 0, {"status": "not submitted"}

    def play(self):
        """Returns what went wrong, if anything."""
        try:
            self._play()
        except AssertionError as fault:
            events = self.bridge.sql(
                f"select kind, text from jobs_event where job_id = {self.job.get('id', 0)}"
            )
            log = "\n".join(map(": ".join, events[-40:]))  # Not by HTTP: the service may be down just now.
            return f"Job {self.job.get('id')} ({self.kind}): {fault}\n{log}{self.bridge.logs()}"

    def _play(self):
        question = "\n\n## Decisions needed\n1. More?" if self.kind == "decision" else ""
        self.job = self._post("/jobs", repo=self.repo, brief=self._say(self._work(question)))
        if self.kind in ("steer", "cancel"):
            time.sleep(self.pause)
        if self.kind == "cancel":
            self.words, self.files = [], []
            self._act("cancel")
            return self._expect("cancelled")
        if self.kind == "steer":
            self._act("reply", text=self._say("Mind the tempo."))
        if self.kind == "decision":
            self._expect("waiting_decision")
            assert len(self.job["decisions"]) == 1, self.job["decisions"]
            self._post(f"/decisions/{self.job['decisions'][0]['id']}/answer", text=self._say(self._work()))
        self._expect("done")
        if self.job["mode"] == "worktree":
            self._act("merge")
            self._expect("merged")
        return None

    def _say(self, text):
        self.words.append(f"word-{self.number}-{len(self.words)}.")
        return f"{self.words[-1]} {text}"

    def _work(self, question=""):
        self.files.append(file := f"file-{self.number}-{len(self.files)}")
        command = f"{sys.executable} work.py {file} && git add {file} && git commit -q -m Work -- {file}"
        return self.bridge.script(bash(command), say(f"Made {file}.{question}"))

    def _expect(self, status):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            self.job = self._request("GET", f"/jobs/{self.job['id']}", params={"wait": 10}).json()
            if self.job["fail_type"] == "interrupted":
                self.revivals += 1
                self._act("reply", text=self._say("Go on."), keep_open=True)
            elif self.job["status"] in AT_REST:
                break
        assert self.job["status"] == status, f"{self.job['status']}, not {status}"

    def _act(self, action, **body):
        return self._post(f"/jobs/{self.job['id']}/{action}", **body)

    def _post(self, path, **body):
        response = self._request("POST", path, json={**body, "request_id": str(uuid.uuid4())})
        assert response.ok, f"{path}: {response.text}"
        return response.json()

    def _request(self, method, path, **options):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with suppress(requests.RequestException):
                response = self.bridge.request(method, f"/api/v1{path}", **options)
                assert response.status_code < 500, f"{path}: {response.status_code} {response.text}"
                return response
            time.sleep(0.2)
        raise AssertionError(f"{path} never answered")
