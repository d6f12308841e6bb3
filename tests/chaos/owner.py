"""What the owner does with each job."""

import threading
import time
from collections import Counter

from ccbridge.demo.model import say
from tests.chaos.client import PATIENCE_SECONDS
from tests.support.bridge import AT_REST
from tests.support.steps import bash

KINDS = {"plain": 4, "decision": 2, "steer": 1.5, "reply": 1.5, "cancel": 1}


class Story:
    def __init__(self, client, number, repo, earlier, chance):
        self.client, self.number, self.repo, self.title = client, number, repo, f"Story {number}"
        [self.kind] = chance.choices(list(KINDS), list(KINDS.values()))
        self.pause = chance.uniform(0, 3)
        lasting = [story for story in earlier[-4:] if story.kind != "cancel"]
        stages = [story for story in lasting if story.repo.mode == repo.mode == "staged"]
        is_dependent = lasting and chance.random() < (0.6 if stages else 0.1)
        self.dependency = chance.choice(stages or lasting) if is_dependent else None
        self.memo = f"memo-{number}." if repo.mode != "direct" and chance.random() < 0.3 else ""
        overwrites = repo.mode == "direct" and chance.random() < 0.6
        self.own_files = repo.plan_own_files(number) if overwrites else []
        self.words, self.files, self.done = [], [], Counter()
        self.job, self.submitted = {"status": "not submitted"}, threading.Event()

    def play(self):
        """Returns what went wrong, if anything."""
        try:
            self._submit()
            if self.kind == "cancel":
                self._cancel()
            else:
                self._converse()
                self._fetch_artifact()
                self._merge()
            self._restore()
        except AssertionError as fault:
            return f"Job {self.job.get('id')} ({self.kind} in {self.repo.name}): {fault}"
        finally:
            self.submitted.set()

    def _submit(self):
        fields = {"repo": self.repo.name, "title": self.title}
        if self.dependency:
            self.dependency.submitted.wait()
            assert "id" in self.dependency.job, "Its dependency was never submitted."
            fields["depends_on"] = [self.dependency.job["id"]]
            self.done["dependencies"] += 1
        if self.memo:
            fields["attachments"] = [self.client.upload(self.memo)]
            self.done["attachments"] += 1
        question = "\n\n## Decisions needed\n1. More?" if self.kind == "decision" else ""
        self.job = self.client.post("/jobs", brief=self._say(self._work(question)), **fields)
        self.submitted.set()

    def _cancel(self):
        time.sleep(self.pause)
        self.words, self.files = [], []
        self._act("cancel")
        self._expect("cancelled")

    def _converse(self):
        if self.kind == "steer":
            time.sleep(self.pause)
            self._act("reply", text=self._say("Mind the tempo."))
        if self.kind == "reply":
            self._expect("done")
            self._act("reply", text=self._say(self._work()))
        if self.kind == "decision":
            self._expect("waiting_decision")
            assert len(self.job["decisions"]) == 1, self.job["decisions"]
            answer = self._say(self._work())
            self.client.post(f"/decisions/{self.job['decisions'][0]['id']}/answer", text=answer)
        self._expect("done")

    def _fetch_artifact(self):
        """What the job wrote shows whether it had its attachment, and the files of the stage before it."""
        artifacts = {artifact["path"]: artifact["id"] for artifact in self.job["artifacts"]}
        assert self.files[-1] in artifacts, f"{self.files[-1]} is not among the artifacts {artifacts}."
        content = self.client.request("GET", f"/artifacts/{artifacts[self.files[-1]]}/content").text
        wanted = [self.files[-1], self.memo]
        if self.dependency and self.dependency.repo.mode == self.repo.mode == "staged":
            wanted.append(self.dependency.files[0])
        assert all(part in content for part in wanted), f"Its artifact is {content!r}, and needs {wanted}."
        self.done["artifacts fetched"] += 1

    def _merge(self):
        if self.repo.kind == "checked":
            self.repo.move_base(f"by-hand-{self.number}", PATIENCE_SECONDS)
        if self.repo.mode == "worktree":
            self._act("merge", wait=5)
            self._expect("merged")

    def _restore(self):
        for name in self.own_files:
            if (self.repo.checkout / name).read_text() != self.repo.outside_git[name]:
                self._act("files/restore", path=name, despite=["repo_lock"])
                self.done["files restored"] += 1
            else:
                assert self.kind == "cancel", f"It never overwrote {name}."

    def _say(self, text):
        self.words.append(f"word-{self.number}-{len(self.words)}.")
        return f"{self.words[-1]} {text}"

    def _work(self, question=""):
        file = f"file-{self.number}-{len(self.files)}.txt"
        if self.repo.mode == "staged":
            file = f"out/{file}"
            command = f"sh in/work.sh {file}"
        else:
            arguments = " ".join([file, *self.own_files])
            command = f"sh work.sh {arguments} && git add {file} && git commit -q -m Work -- {file}"
        self.files.append(file)
        report = f"Made it.\n\n## Artifacts to review\n- `{file}`{question}"
        return self.repo.bridge.script(bash(command), say(report))

    def _expect(self, status):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            self.job = self.client.get(f"/jobs/{self.job['id']}", wait=10)
            if self.job["fail_type"] == "interrupted":
                self.done["replies after three kills in one Run"] += 1
                self._act("reply", text=self._say("Go on."), keep_open=True)
            elif self.job["status"] in AT_REST and not self.job["merge_pending"]:
                break
        seen = {key: self.job[key] for key in ("status", "waiting_on", "error", "queued_merge")}
        assert self.job["status"] == status, f"Not {status}: {seen}"

    def _act(self, action, **body):
        return self.client.post(f"/jobs/{self.job['id']}/{action}", **body)
