"""Runs one seeded sequence of steps on a repo of its own, and checks after each that nothing is lost."""

import io
import shutil
from contextlib import closing
from random import Random

from django.core.management import call_command

from ccbridge.core.actors import OWNER
from ccbridge.core.wakeup_pipe import WakeupPipe
from jobs import wakeups
from jobs.models import ACTIVE, Job
from jobs.queue import recovery
from jobs.queue.claim import claim
from jobs.runner import main
from jobs.runner.session import Session
from jobs.services.deletion import delete_job
from repos.models import Repo
from tests.properties.agent import Agent
from tests.properties.api import versions_like
from tests.properties.oracle import Oracle
from tests.properties.owner import INPUT, LARGE_BYTES, NAMES, Owner
from tests.properties.stand_in import RunnerKilled, StandIn


class Lost(AssertionError):
    pass


class World:
    def __init__(self, seed, folder, templates, api, tally):
        self.random, self.folder, self.api, self.tally = Random(seed), folder, api, tally
        self.checkout, self.extra, self.data = folder / "app", folder / "extra", folder / "data"
        shutil.copytree(self.pick(templates), self.checkout, symlinks=True)
        self.extra.mkdir()
        self.data.mkdir()
        self.oracle = Oracle(self.checkout)
        self.owner = Owner(self)
        self.steps, self.jobs = [], {}
        # A sequence keeps to a few names, so that the owner and the jobs meet often.
        self._names = self.random.sample(NAMES, 4)
        self._down, self._working = [], None

    def pick(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def some_name(self):
        return self.random.choice(self._names)

    def note(self, text, *details):
        line = " ".join([text, *(repr(str(each)) for each in details)])
        self.steps.append(line.replace(f"{self.folder}/", ""))

    def job_folders(self):
        jobs = Job.objects.exclude(mode="direct").select_related("repo").order_by("pk")
        folders = (job.workspace().path / ("out" if job.mode == "staged" else "") for job in jobs)
        return [folder for folder in folders if folder.is_dir()]

    def play(self):
        limit = self.pick({5: 3, 2.5 * LARGE_BYTES / 1e9: 1, 1.2 * LARGE_BYTES / 1e9: 1})
        Repo.objects.create(
            name="app",
            path=str(self.checkout),
            extra_paths=[str(self.extra)],
            allow=[f"sh {self.data}/jobs/*"],
            copy_files=[".env"] if self.random.random() < 0.25 else [],
            checkpoint_gb=limit,
        )
        self.note(f"checkpoint_gb is {limit}")
        for _ in range(2):
            self.edit()
        for _ in range(self.pick({3: 4, 4: 4, 6: 2, 10: 0.5})):
            self._step()
            self._check()
        self._check_all()

    # Steps

    def _step(self):
        steps = {self.edit: 3, self.submit: 3, self.reply: 2, self.merge: 2, self.revert: 3, self.end: 0.7}
        steps |= {self.restore: 1, self.restore_artifact: 1, self.clean_up: 1.5, self.delete: 1.2}
        (self.pick(steps) if self.jobs else self.submit)()
        self._run_queue()

    def edit(self):
        for _ in range(self.random.randint(1, 3)):
            self.owner.edit()

    def submit(self, mode=None):
        mode = mode or self.pick({"direct": 5, "worktree": 3, "staged": 1})
        Repo.objects.update(mode=mode)
        job = self.api.post("/jobs", repo="app", brief="Work", inputs=[INPUT] if mode == "staged" else None)
        self._record(f"submit {mode}", job, job.get("id"))
        if "id" in job:
            self.jobs[job["id"]] = Job.objects.get(pk=job["id"]).workspace().path

    def reply(self):
        self.act(self._some_job(), "reply", text="More")

    def merge(self):
        if not self._some_job(mode="worktree", has_unmerged_commits=True):
            self.submit("worktree")
            self._run_queue()
            self._check()
        if job_id := self._some_job(mode="worktree", has_unmerged_commits=True):
            self.act(job_id, "merge")

    def revert(self):
        job_id = self._some_job(status="merged") or self._some_job()
        self.act(job_id, "revert", restore_files=self.random.random() < 0.6)

    def end(self):
        self.act(self._some_job(), self.random.choice(["cancel", "close"]))

    def restore(self):
        if files := self.api.files(job_id := self._some_job()):
            file = self.random.choice(files)
            version = self.random.choice([None, *(each["id"] for each in file["versions"])])
            self._record(
                "restore", self.api.restore(job_id, file["path"], version), job_id, file["path"], version
            )

    def restore_artifact(self):
        takes = Job.objects.filter(artifacts__problem="").values_list("artifacts", "artifacts__path")
        if takes := sorted(takes):
            artifact_id, path = self.random.choice(takes)
            self._record("restore artifact", self.api.post(f"/artifacts/{artifact_id}/restore"), path)

    def clean_up(self):
        flags = [flag for flag in ("--discarded", "--branches") if self.random.random() < 0.6]
        flags += ["--dry-run"] if self.random.random() < 0.1 else []
        self._record("cleanup", {}, *flags)
        call_command("cleanup", "--days=0", *flags, stdout=io.StringIO())

    def delete(self):
        job_id = self._some_job()
        if not Job.objects.filter(pk=job_id, status__in=ACTIVE).exists():
            self._record("delete", {}, job_id)
            del self.jobs[job_id]
            self.oracle.leave_to_git()  # A deletion writes out no second copy of those.
            for kept in delete_job(job_id=job_id, by=OWNER):
                self.oracle.follow_into(kept.folder)
            self.clean_up()

    def act(self, job_id, action, **body):
        self._record(action, self.api.post(f"/jobs/{job_id}/{action}", **body), job_id, body)

    def _some_job(self, **wanted):
        found = sorted(Job.objects.filter(**wanted).values_list("pk", flat=True))
        return self.random.choice(found) if found else None

    def _record(self, action, answer, *details):
        outcome = f"{action} (refused: {answer['code']})" if "code" in answer else action
        self.tally[outcome] += 1
        self.note(outcome, *details)

    # Runs

    def stand_in(self, launch, session_id, *, resume, fork_of):
        job = self._working
        return StandIn(launch, lambda claude: Agent(self, job, claude).play())

    def _run_queue(self):
        while run := next(filter(None, map(claim, self._queued())), None):
            while run:
                self._attempt(run)
                run = recovery.open_run(run.job_id)

    def _queued(self):
        return sorted(Job.objects.filter(status="queued").values_list("pk", flat=True))

    def _attempt(self, run):
        self._record(f"attempt {run.job.mode}", {}, run.job_id, run.number)
        self._working = Job.objects.get(pk=run.job_id)
        try:
            with closing(WakeupPipe(wakeups.runner_name(run.job_id))) as wakeup:
                main._work(run, Session(run.job.key), wakeup)
        except RunnerKilled:
            self._record("runner killed", {})
            self._while_down(run.job_id)
            self.note("recover", run.job_id)
            recovery.recover(run.job_id, "Its runner was killed.")

    def _while_down(self, job_id):
        self._down.append(job_id)
        if self.random.random() < 0.7:
            self.edit()
        if len(self._down) == 1 and self.random.random() < 0.5:
            self._step()
        self._down.pop()

    # The property

    def _check(self):
        """Finds a listed version for every displaced content, and really restores one of them."""
        assert not Job.objects.filter(status__in=ACTIVE).exists(), "A job never came to rest."
        if not (displaced := self.oracle.displaced()):
            return
        listings = self._listings()
        if lost := [each for each in displaced if not versions_like(each, listings)]:
            raise Lost(f"Neither in place nor listed: {lost}")
        self._prove(self.random.choice(displaced), listings, undo=self.random.random() < 0.6)

    def _check_all(self):
        """Restores every displaced content, and then each one that those restores have replaced."""
        proven = []
        while pending := [each for each in self.oracle.displaced() if each not in proven]:
            listings = self._listings()
            for content in pending:
                self._prove(content, listings, undo=False)
            proven += pending

    def _listings(self):
        return {job_id: (workspace, self.api.files(job_id)) for job_id, workspace in self.jobs.items()}

    def _prove(self, content, listings, *, undo):
        for job_id, path, version in versions_like(content, listings):
            answer = self.api.restore(job_id, path, version)
            self._record("check by restoring", answer, job_id, path, version)
            if content.is_on_disk:
                break
        else:
            raise Lost(f"No restore brings back {content}")
        if ".git" in content.path.parts:  # One object alone is not a repo, so it is not followed further.
            self.oracle.forget([content])
        if undo:  # Later steps should meet displaced files too.
            self._record("undo it", self.api.restore(job_id, path, answer["versions"][-1]["id"]))
