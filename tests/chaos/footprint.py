"""Measures what the service holds on to once its jobs have ended."""

import time
from collections import Counter
from contextlib import suppress

import psutil

from tests.support.helpers import eventually

ALLOWED_GROWTH = {"MB of PSS": 0.1, "open files": 0.1, "threads": 0.25, "processes": 0}


def measure(bridge):
    """Returns the lowest of several looks, since a poll opens files for a moment."""
    eventually(lambda: not bridge.processes_of("runners"), 120, bridge.logs)
    looks = []
    for _ in range(6):
        time.sleep(0.5)
        looks.append(_look(bridge))
    return {name: round(min(look[name] for look in looks)) for name in ALLOWED_GROWTH}


def _look(bridge):
    total = Counter()
    # A zombie has no environment, and is found only as a child.
    for process in {*bridge.processes(), *psutil.Process(bridge.process.pid).children(recursive=True)}:
        total["processes"] += 1
        with suppress(psutil.Error):
            total["MB of PSS"] += process.memory_full_info().pss / 1e6
            total["open files"] += process.num_fds()
            total["threads"] += process.num_threads()
    return total


def growth(first, last):
    for name, allowed in ALLOWED_GROWTH.items():
        if last[name] > first[name] * (1 + allowed):
            yield f"The service grew from {first[name]} to {last[name]} {name}."
