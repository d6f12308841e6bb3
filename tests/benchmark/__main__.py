"""Measures cc-bridge against the bare bundled Claude Code, on one scripted model, turn and turn about."""

import argparse
import os
import platform
import tempfile
from pathlib import Path

from tests.benchmark import checkpoints, footprint, latency, machines, scale
from tests.support.bridge import Bridge, copy_code

MEASURES = {
    "reply": latency.reply,
    "submit": latency.submit,
    "large-repo": latency.large_repo,
    "tools": latency.tool_calls,
    "words": latency.words,
    "size": scale.size,
    "crowd": scale.crowd,
    "artifact": footprint.artifact,
    "checkpoint": checkpoints.checkpoint,
    "idle": footprint.idle,
    "machines": machines.two_machines,
}


class BridgeFactory:
    def __init__(self, folder):
        self.folder, self.code = folder, copy_code(Path(folder, "code"))

    def __call__(self, **env):
        return Bridge(self.new_folder(), self.code, env=env)

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.folder))


def main():
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("--only", action="append", choices=MEASURES)
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"Medians of {options.rounds} rounds on {machine}, Python {platform.python_version()}.\n")
    print("| Measure | cc-bridge | Compared with | Result | Target | |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(prefix="ccbridge-benchmark-") as folder:
        new_bridge = BridgeFactory(folder)
        for name in options.only or MEASURES:
            for row in MEASURES[name](new_bridge, options.rounds):
                print(row, flush=True)


main()
