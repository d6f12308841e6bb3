"""What must hold, however much was killed."""

import threading
import time
from collections import Counter, defaultdict
from contextlib import suppress

import psutil

from tests.support.helpers import git

_SENDING_SECONDS = 2
_SPARE_THE_SENDER = ("runners", "Claude Code", "sweep", "cluster", "short freeze", "PostgreSQL")


class AgentCounter:
    """Looks once a second for a job with two Claude Codes."""

    def __init__(self, fleet):
        self.fleet, self.faults = fleet, set()
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exc_info):
        self._over.set()
        self._thread.join()

    def _watch(self):
        while not self._over.wait(1):
            for bridge in self.fleet.bridges:
                self._look(bridge)

    def _look(self, bridge):
        sessions = defaultdict(set)
        for agent in bridge.processes("--output-format"):
            with suppress(psutil.Error, KeyError, AttributeError):
                # For a moment a child that it forks looks just like it.
                is_fork = "--output-format" in agent.parent().cmdline()
                if not is_fork and time.time() - agent.create_time() > 1:
                    sessions[agent.environ()["CCBRIDGE_MARK"]].add(agent)
        for mark, agents in sessions.items():
            if len(agents) > 1 and len(agents & set(bridge.processes("--output-format"))) > 1:
                self.faults.add(f"Two agents in the job marked {mark}.")


def at_the_end(fleet, repos, stories, blows):
    jobs = sorted(fleet.sql("select title, status from jobs_job"))
    if jobs != (known := sorted((story.title, story.job["status"]) for story in stories)):
        yield f"{len(jobs)} jobs for {len(stories)} briefs; these differ: {set(jobs) ^ set(known)}."
    yield from _undelivered(fleet, stories)
    yield from _shared_workspaces(fleet)
    if gaps := fleet.sql("select job_id from jobs_event group by job_id having count(*) != max(seq)"):
        yield f"Events are missing from jobs {gaps}."
    if unended := fleet.sql("select job_id from jobs_run where ended_at is null"):
        yield f"A Run never ended in jobs {unended}."
    merges = dict(fleet.sql("select job_id, count(*) from jobs_merge group by job_id"))
    if merges != (wanted := {story.job["id"]: 1 for story in stories if story.job["status"] == "merged"}):
        yield f"These counts of a job's merges differ: {merges.items() ^ wanted.items()}."
    for repo in repos:
        yield from _history(repo, [story for story in stories if story.repo is repo])
        yield from _owners_files(repo)
    if fleet.postgres:
        yield from _alerts(fleet, stories, blows)
    yield from _strays(fleet)


def _undelivered(fleet, stories):
    stored = defaultdict(str)
    for job_id, text in fleet.sql("select job_id, text from jobs_event where kind = 'owner'"):
        stored[job_id] += text
    for story in stories:
        for word in story.words:
            heard_on = [bridge.root.name for bridge in fleet.bridges if word in bridge.model.requests]
            times = stored[story.job.get("id")].count(word)
            if (heard_on, times) != ([story.repo.bridge.root.name], 1):
                yield f"{word} for {story.repo.name} is stored {times} times, and was heard on {heard_on}."


def _shared_workspaces(fleet):
    for bridge in fleet.bridges:
        if (overlaps := bridge.root / "overlaps").exists():
            yield f"Two commands at once in one workspace: {overlaps.read_text()}"
    pairs = fleet.sql(
        "select a.job_id, b.job_id from jobs_run a, jobs_run b, jobs_job ja, jobs_job jb"
        " where ja.id = a.job_id and jb.id = b.job_id and a.id < b.id and ja.repo_id = jb.repo_id"
        " and ja.mode = 'direct' and a.started_at < b.ended_at and b.started_at < a.ended_at"
    )
    if pairs:
        yield f"These jobs ran in one checkout at once: {pairs}."


def _history(repo, stories):
    if complaints := git(repo.checkout, "fsck", "--strict", "--no-dangling"):
        yield f"git fsck in {repo.name}: {complaints}"
    made = [file for story in stories for file in story.files if repo.mode != "staged"]
    on_main = git(repo.checkout, "ls-tree", "-r", "--name-only", "main").split()
    if missing := {*made, *repo.committed}.difference(on_main):
        yield f"{sorted(missing)} never reached main in {repo.name}."
    merged = sum(story.job["status"] == "merged" for story in stories)
    if (commits := int(git(repo.checkout, "rev-list", "--count", "--merges", "main"))) != merged:
        yield f"{commits} merge commits for {merged} merged jobs in {repo.name}."


def _owners_files(repo):
    for name, text in (repo.committed | repo.outside_git).items():
        found = file.read_text() if (file := repo.checkout / name).exists() else None
        if found != text:
            yield f"The owner's {name} in {repo.name} holds {found!r}, not {text!r}."
    changed = {
        line[3:] for line in git(repo.checkout, "status", "--porcelain", "--ignored", "-uall").split("\n")
    }
    if committed := repo.outside_git.keys() - changed:
        yield f"The owner's {sorted(committed)} got into git in {repo.name}."
    if repo.mode != "direct" and (litter := changed - repo.outside_git.keys()):
        yield f"{sorted(litter)} were left changed in the checkout of {repo.name}."


def _alerts(fleet, stories, blows):
    if not _wait_for_alerts(fleet):
        yield "Some alerts were never sent."
    raised = Counter(title for (title,) in fleet.sql("select title from core_notification"))
    for story in stories:
        headings = {"cancel": [], "decision": ["Needs a decision", "Done"]}.get(story.kind, ["Done"])
        yield from (
            f"No alert {each}: {story.title}." for each in headings if not raised[f"{each}: {story.title}"]
        )
    for title in {*raised, *(title for title, _at in fleet.alerts)}:
        arrivals = [at for each, at in fleet.alerts if each == title]
        cut_off = sum(_could_not_be_recorded(at, blows) for at in arrivals[:-1])
        if not raised[title] <= len(arrivals) <= raised[title] + cut_off:
            yield f"The alert {title!r} was raised {raised[title]} times, and arrived {len(arrivals)} times."
            yield from (f"  {_timed_from(at, blows)}" for at in arrivals)


def _could_not_be_recorded(arrival, blows):
    """Says whether a sender was hit between an alert's arrival and the time that it could record that."""
    start, end = arrival - _SENDING_SECONDS, arrival + _SENDING_SECONDS
    for blow in blows:
        if blow.kind.startswith("PostgreSQL") and blow.began < end and blow.ended > start:
            end = blow.ended + _SENDING_SECONDS
    cuts = (blow for blow in blows if not blow.kind.startswith(_SPARE_THE_SENDER))
    return any(cut.began < end and cut.ended > start for cut in cuts)


def _timed_from(arrival, blows):
    near = (blow for blow in blows if abs(blow.began - arrival) < 30)
    return ", ".join(f"{each.kind} at {each.began - arrival:+.1f} s" for each in near) or "No kill was near."


def _wait_for_alerts(fleet):
    """An alert whose sender was killed is taken up again after minutes, which this cuts short."""
    deadline = time.monotonic() + 120
    while fleet.sql("select id from core_notification where due_at is not null"):
        if time.monotonic() > deadline:
            return False
        later = fleet.sql("select id, tries from core_notification where due_at > now()")
        if not any(bridge.processes("send_due") for bridge in fleet.bridges):
            for pk, tries in later:
                row = f"id = {pk} and tries = {tries} and due_at is not null"
                fleet.sql(f"update core_notification set due_at = now() where {row} returning id")
        time.sleep(1)
    return True


def _strays(fleet):
    for bridge in fleet.bridges:
        bridge.stop()
    deadline = time.monotonic() + 30
    for bridge in fleet.bridges:
        while (strays := bridge.processes()) and time.monotonic() < deadline:
            time.sleep(0.1)
        for stray in strays:
            yield f"Left running on {bridge.root.name}: {stray.cmdline()[:6]}"
