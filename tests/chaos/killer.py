import signal
import threading
from collections import Counter
from contextlib import suppress

import psutil

from tests.support.helpers import eventually

WEIGHTS = {"runners": 4, "Claude Code": 4, "cluster": 2, "sweep": 0.5, "web": 1, "serve": 1.5}


class Killer:
    def __init__(self, bridge, chance):
        self.bridge, self.chance = bridge, chance
        self.kills = Counter()
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._rage)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exc_info):
        self._over.set()
        self._thread.join()
        eventually(self.bridge.is_healthy, 150, self.bridge.logs)

    def _victims(self, kind):
        if kind == "Claude Code":
            return self.bridge.processes("--output-format")
        return self.bridge.processes_of(kind)

    def _rage(self):
        while not self._over.wait(self.chance.uniform(1, 4)):
            [kind] = self.chance.choices(list(WEIGHTS), list(WEIGHTS.values()))
            luck = self.chance.random()
            if kind == "serve":
                self.bridge.stop(signal.SIGKILL if luck < 0.7 else signal.SIGTERM)
                self.bridge.start()
                self.kills[kind] += 1
            elif victims := self._victims(kind):
                with suppress(psutil.NoSuchProcess):
                    victims[int(luck * len(victims))].kill()
                    self.kills[kind] += 1
