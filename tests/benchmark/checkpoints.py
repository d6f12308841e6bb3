"""The cost of a checkpoint, measured in a process that has the service's code and settings."""

import json
import os
import time
import tracemalloc

from tests.benchmark.rows import row, time_ratio
from tests.support.bridge import PROJECT
from tests.support.helpers import git, write

FILES, FOLDERS, LARGE_BYTES = 20_000, 200, 10**9


def checkpoint(new_bridge, rounds):
    with new_bridge() as bridge:
        for name in ("untracked", "tracked"):
            checkout = bridge.add_repo(name, mode="direct")
            write(checkout, {f"takes/{n % FOLDERS}/{n}.txt": str(n) for n in range(FILES)})
            if name == "tracked":
                git(checkout, "add", ".")
                git(checkout, "-c", "gc.auto=0", "commit", "-qm", "Takes")
            pairs = inside(bridge, f"time_unchanged({name!r}, {rounds})")
            yield time_ratio(
                f"Checkpoint of 20,000 unchanged files, {name}", pairs, "`scandir` and `stat`", 2
            )
        with (bridge.add_repo("large", mode="direct") / "long.wav").open("wb") as file:
            file.truncate(LARGE_BYTES)
        peak = inside(bridge, "peak_memory('large')") / 10**6
        yield row("Memory for a checkpoint of a 1 GB file", f"{peak:.0f} MB", "", "", "< 30 MB", peak < 30)


def inside(bridge, call):
    program = f"import json, sys; sys.path.append({str(PROJECT)!r})\n"
    program += f"from tests.benchmark import checkpoints; print(json.dumps(checkpoints.{call}))"
    return json.loads(bridge.command("shell", "-v0", "-c", program).stdout)


def take_checkpoint(repo, number):
    """Returns the seconds that a new job's checkpoint takes."""
    from jobs.models import Job
    from repos.settings import repo_named

    checkpoints = Job(pk=number, repo=repo_named(repo), mode="direct").workspace().checkpoints
    began = time.perf_counter()
    checkpoints.start()
    seconds = time.perf_counter() - began
    assert checkpoints.is_open
    assert not checkpoints.unprotected()
    return seconds


def walk(folder):
    with os.scandir(folder) as entries:
        for entry in entries:
            entry.stat(follow_symlinks=False)
            if entry.name != ".git" and entry.is_dir(follow_symlinks=False):
                walk(entry.path)


def time_unchanged(repo, rounds):
    from repos.settings import repo_named

    pairs, path = [], repo_named(repo).path
    for number in range(rounds + 1):
        ours, began = take_checkpoint(repo, number), time.perf_counter()
        walk(path)
        pairs.append((ours, time.perf_counter() - began))
    return pairs[1:]


def peak_memory(repo):
    tracemalloc.start()
    take_checkpoint(repo, 1)
    return tracemalloc.get_traced_memory()[1]
