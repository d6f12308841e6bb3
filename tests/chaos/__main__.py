"""Seeded chaos. The seed fixes the jobs and the order of the kills; timing decides whom they hit."""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.chaos import checks
from tests.chaos.killer import Killer
from tests.chaos.owner import Story, add_repos
from tests.support.bridge import Bridge, copy_code

OWNERS = 6


def main():
    parser = argparse.ArgumentParser(prog="scripts/chaos", description=__doc__)
    parser.add_argument("--jobs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    began = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="ccbridge-chaos-") as folder:
        root = Path(folder)
        with Bridge(root, copy_code(root / "code")) as bridge:
            stories, kills, faults = run(bridge, options.jobs, random.Random(options.seed))
    print(f"Seed {options.seed}: {len(stories)} jobs in {time.monotonic() - began:.0f} s.")
    print(f"Killed {sum(kills.values())} times: {dict(kills)}.")
    print(f"Ended as {dict(Counter(story.job['status'] for story in stories))}.")
    print(f"Messages sent: {sum(len(story.words) for story in stories)}.")
    print(f"Resumed by a reply after three kills in one Run: {sum(story.revivals for story in stories)}.")
    print("\n".join(faults) or "Every check holds.")
    sys.exit(bool(faults))


def run(bridge, jobs, chance):
    repos = add_repos(bridge)
    stories = [Story(bridge, number, chance.choice(list(repos)), chance) for number in range(jobs)]
    with (
        checks.AgentCounter(bridge) as agents,
        Killer(bridge, chance) as killer,
        ThreadPoolExecutor(OWNERS) as pool,
    ):
        faults = [fault for fault in pool.map(Story.play, stories) if fault]
    return stories, killer.kills, [*faults, *agents.faults, *checks.at_the_end(bridge, repos, stories)]


main()
