"""Seeded chaos. The seed fixes the jobs and the order of the kills; timing decides whom they hit."""

import argparse
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from pathlib import Path

from tests.chaos import checks, footprint, repos
from tests.chaos.client import Client
from tests.chaos.fleet import running_fleet
from tests.chaos.killer import OF_ALL, OF_JOBS, Killer
from tests.chaos.owner import Story

OWNERS = 10
FEWEST_JOBS_TO_MEASURE = 40

report = partial(print, flush=True)


def main():
    parser = argparse.ArgumentParser(prog="scripts/chaos", description=__doc__)
    parser.add_argument("--jobs", type=int, default=100)
    parser.add_argument("--machines", type=int, default=1, help="more than one share a PostgreSQL")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if min(options.jobs, options.machines) < 1:
        parser.error("--jobs and --machines must be at least 1")
    root = Path(tempfile.mkdtemp(prefix="ccbridge-chaos-"))
    report(f"Working in {root}, which is kept if a check fails.")
    with running_fleet(root, options.machines) as fleet:
        faults = Chaos(fleet, options.jobs, options.seed).run()
    report("\n".join(faults) or "Every check holds.")
    if faults:
        sys.exit(1)
    shutil.rmtree(root)


class Chaos:
    def __init__(self, fleet, jobs, seed):
        self.fleet, self.seed, self.client, self.killer = (
            fleet,
            seed,
            Client(fleet.bridges),
            Killer(fleet, seed),
        )
        self.repos = [repos.Repo(bridge, kind) for bridge in fleet.bridges for kind in repos.KINDS]
        self.stories, self.faults, self.played = [], [], 0
        chance = random.Random(seed)
        for number in range(jobs):
            self.stories.append(Story(self.client, number, chance.choice(self.repos), self.stories, chance))
        for bridge in fleet.bridges:
            repos.register(bridge, [repo for repo in self.repos if repo.bridge is bridge])
        self.began = time.monotonic()

    def run(self):
        with checks.AgentCounter(self.fleet) as agents:
            if self.fleet.postgres or len(self.stories) < FEWEST_JOBS_TO_MEASURE:
                self._play((self.stories, OF_ALL))
            else:
                self._play_and_measure()
        self.faults += checks.at_the_end(self.fleet, self.repos, self.stories, self.killer.blows)
        self._sum_up()
        return [*self.faults, *agents.faults, *self.client.faults]

    def _play_and_measure(self):
        """A kill would hide a leak, so only the processes of jobs are killed for long before a measure."""
        first, calm = min(100, len(self.stories) // 4), len(self.stories) * 6 // 10
        self._play((self.stories[:first], OF_JOBS))
        before = footprint.measure(self.fleet.bridges[0])
        report(f"At rest after {first} jobs: {_listed(before)}.")
        self._play((self.stories[first:calm], OF_ALL), (self.stories[calm:], OF_JOBS))
        after = footprint.measure(self.fleet.bridges[0])
        report(f"At rest after {len(self.stories)} jobs: {_listed(after)}.")
        self.faults += footprint.growth(before, after)

    def _play(self, *stretches):
        def play(story, weights):
            self.killer.weights = weights
            return story, story.play()

        with self.killer, ThreadPoolExecutor(OWNERS) as pool:
            plays = [pool.submit(play, story, weights) for stories, weights in stretches for story in stories]
            for each in as_completed(plays):
                self._note(*each.result())

    def _note(self, story, fault):
        self.played += 1
        if fault:
            self.faults.append(fault)
            report(fault, self._log_of(story), sep="\n")
        if self.played % max(len(self.stories) // 20, 10) == 0:
            seconds, kills = time.monotonic() - self.began, self.killer.kills.total()
            report(f"{self.played} jobs, {kills} kills and {len(self.faults)} faults in {seconds:.0f} s.")

    def _log_of(self, story):
        try:
            events = self.client.get(f"/jobs/{story.job['id']}/events", tail=40)["items"]
        except (AssertionError, KeyError):
            return story.repo.bridge.logs()
        return "\n".join(f"  {event['at'][11:19]} {event['kind']}: {event['text'][:300]}" for event in events)

    def _sum_up(self):
        done = sum((story.done for story in self.stories), Counter())
        done["messages"] = sum(len(story.words) for story in self.stories)
        [(done["queued merges"],)] = self.fleet.sql("select count(*) from jobs_queuedmerge")
        done["alerts"] = len(self.fleet.alerts)
        report(f"Seed {self.seed}: {len(self.stories)} jobs in {time.monotonic() - self.began:.0f} s.")
        report(f"Modes: {_listed(Counter(story.repo.mode for story in self.stories))}.")
        report(f"Ended as: {_listed(Counter(story.job['status'] for story in self.stories))}.")
        report(f"With: {_listed(done)}.")
        report(f"Killed {self.killer.kills.total()} times: {_listed(self.killer.kills)}.")
        report(f"Requests repeated: {_listed(self.client.repeats)}.")


def _listed(counts):
    return ", ".join(f"{count} {name}" for name, count in counts.items() if count) or "none"


main()
