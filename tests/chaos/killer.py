"""Kills processes at random. With several machines it also takes whole ones away, and their database."""

import itertools
import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import NamedTuple

import psutil

from tests.support.bridge import PATIENCE_SECONDS
from tests.support.helpers import eventually

OF_JOBS = {"runners": 4, "Claude Code": 4}
OF_ALL = OF_JOBS | {"tasks": 1.5, "cluster": 1.5, "sweep": 0.5, "web": 1, "serve": 1}
# A machine is away after 15 s of silence, and PostgreSQL ends a transaction that is idle for 30 s.
FREEZES = {"short freeze": (1, 8), "freeze past 15 s": (17, 22), "freeze past 30 s": (32, 38)}
OUTAGES = ["power cut", "freeze past 15 s", "short freeze", "power cut", "freeze past 30 s", "short freeze"]


class Blow(NamedTuple):
    kind: str
    began: float
    ended: float


class Killer:
    def __init__(self, fleet, seed):
        self.fleet, self.weights, self.kills, self.blows = fleet, OF_ALL, Counter(), []
        self._chances = [random.Random(f"{seed}-{number}") for number in range(3)]
        self._busy = {bridge: threading.Lock() for bridge in fleet.bridges}
        self._over = threading.Event()

    def __enter__(self):
        loops = [self._kill_processes]
        if self.fleet.postgres:
            loops += [self._take_machines_away, self._restart_postgres]
        self._over.clear()
        self._pool = ThreadPoolExecutor(len(loops))
        self._loops = [self._pool.submit(*each) for each in zip(loops, self._chances, strict=False)]
        return self

    def __exit__(self, *exc_info):
        self._over.set()
        self._pool.shutdown()
        for loop in self._loops:
            loop.result()
        for bridge in self.fleet.bridges:
            eventually(bridge.is_healthy, PATIENCE_SECONDS, bridge.logs)

    def _note(self, kind):
        with self._lasting(kind):
            pass

    @contextmanager
    def _lasting(self, kind):
        self.kills[kind] += 1
        began = time.monotonic()
        yield
        self.blows.append(Blow(kind, began, time.monotonic()))

    def _kill_processes(self, chance):
        while not self._over.wait(chance.uniform(1, 4)):
            [kind] = chance.choices(list(self.weights), list(self.weights.values()))
            bridge, luck = chance.choice(self.fleet.bridges), chance.random()
            if self._busy[bridge].acquire(blocking=False):
                self._kill(bridge, kind, luck)
                self._busy[bridge].release()

    def _kill(self, bridge, kind, luck):
        if kind == "serve":
            with self._lasting(kind):  # Its tasks are ended as it stops, or else as the next one starts.
                bridge.stop(signal.SIGKILL if luck < 0.7 else signal.SIGTERM)
                _start(bridge)
            return
        victims = bridge.processes("--output-format") if kind == "Claude Code" else bridge.processes_of(kind)
        if victims:
            with suppress(psutil.NoSuchProcess):
                victims[int(luck * len(victims))].kill()
                self._note(kind)

    def _take_machines_away(self, chance):
        for kind in itertools.cycle(OUTAGES):
            if self._over.wait(chance.uniform(3, 15)):
                return
            with self._busy[bridge := chance.choice(self.fleet.bridges)]:
                bridge.freeze()  # Before a power cut too, or some would live to see the others die.
                self._note(kind)
                if kind in FREEZES:
                    self._over.wait(chance.uniform(*FREEZES[kind]))
                    bridge.thaw()
                else:
                    bridge.kill_everything()
                    self._over.wait(chance.uniform(0, 20))
                    _start(bridge)

    def _restart_postgres(self, chance):
        pause = chance.uniform(4, 10)
        for mode in itertools.cycle(["immediate", "fast"]):
            if self._over.wait(pause):
                return
            with self._lasting(f"PostgreSQL ({mode})"):
                self.fleet.postgres.stop(mode)
                self._over.wait(chance.uniform(0, 5))
                self.fleet.postgres.start()
            pause = chance.uniform(15, 45)


def _start(bridge):
    """Starts `serve` again if it exits, as a service manager does. It exits while the database is down."""

    def is_up():
        if bridge.process.poll() is not None:
            bridge.start(wait=False)
        # Until it has become the supervisor, the web server that a killed one left may be answering.
        with suppress(AssertionError, psutil.Error):
            return "supervise" in psutil.Process(bridge.process.pid).cmdline() and bridge.is_healthy()

    eventually(is_up, PATIENCE_SECONDS, bridge.logs)
