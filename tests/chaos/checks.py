"""What must hold, however much was killed."""

import json
import threading
import time
from collections import defaultdict
from contextlib import suppress

import psutil

from tests.support.helpers import git


class AgentCounter:
    """Looks five times a second for a job with two Claude Codes."""

    def __init__(self, bridge):
        self.bridge, self.faults = bridge, set()
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exc_info):
        self._over.set()
        self._thread.join()

    def _watch(self):
        while not self._over.wait(0.2):
            sessions = defaultdict(set)
            for agent in self.bridge.processes("--output-format"):
                with suppress(psutil.Error, KeyError):
                    # For a moment a child that it forks looks just like it.
                    if (
                        "--output-format" not in agent.parent().cmdline()
                        and time.time() - agent.create_time() > 1
                    ):
                        sessions[agent.environ()["CCBRIDGE_MARK"]].add(agent)
            for mark, agents in sessions.items():
                if len(agents) > 1 and len(agents & set(self.bridge.processes())) > 1:
                    self.faults.add(f"Two agents in the job marked {mark}.")


def at_the_end(bridge, repos, stories):
    if (count := bridge.get("/jobs")["count"]) != len(stories):
        yield f"{count} jobs for {len(stories)} briefs."
    yield from _undelivered(bridge, stories)
    if (overlaps := bridge.root / "overlaps").exists():
        yield f"Two commands at once in one workspace: {overlaps.read_text()}"
    yield from _shared_checkouts(bridge)
    if gaps := bridge.sql("select job_id from jobs_event group by job_id having count(*) != max(seq)"):
        yield f"Events are missing from jobs {gaps}."
    for name, checkout in repos.items():
        if complaints := git(checkout, "fsck", "--strict", "--no-dangling"):
            yield f"git fsck in {name}: {complaints}"
        wanted = {file for story in stories if story.repo == name for file in story.files}
        if missing := wanted.difference(git(checkout, "ls-tree", "--name-only", "main").split()):
            yield f"{sorted(missing)} never reached main in {name}."
    yield from _strays(bridge)


def _undelivered(bridge, stories):
    heard = "".join(json.dumps(request.messages) for request in bridge.model.requests)
    for story in stories:
        stored = "".join(event["text"] for event in bridge.events(story.job, "owner"))
        for word in story.words:
            if word not in heard or stored.count(word) != 1:
                yield f"{word} is stored {stored.count(word)} times; delivered: {word in heard}."


def _shared_checkouts(bridge):
    pairs = bridge.sql(
        "select a.job_id, b.job_id from jobs_run a, jobs_run b, jobs_job ja, jobs_job jb"
        " where ja.id = a.job_id and jb.id = b.job_id and a.id < b.id and ja.repo_id = jb.repo_id"
        " and ja.mode = 'direct' and a.started_at < b.ended_at and b.started_at < a.ended_at"
    )
    if pairs:
        yield f"These jobs ran in one checkout at once: {pairs}."


def _strays(bridge):
    bridge.stop()
    deadline = time.monotonic() + 30
    while (strays := bridge.processes()) and time.monotonic() < deadline:
        time.sleep(0.1)
    for stray in strays:
        yield f"Left running: {stray.cmdline()[:6]}"
