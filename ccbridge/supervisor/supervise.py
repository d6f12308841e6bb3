"""The supervisor loads the runner's code once, and forks the cluster and the sweep, which share that memory.

It has no thread and no database connection, which is what makes forking it safe.
"""

import gc
import os
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from django.db import Error

from ccbridge.core import health, machines, spawning
from ccbridge.core.machines import registry
from ccbridge.supervisor.children import Child
from ccbridge.supervisor.cluster import run_cluster
from ccbridge.supervisor.leftovers import dismiss_idle_runners, end_service_processes
from ccbridge.supervisor.sweep import Sweep
from jobs.runner.preload import preload

_WEB_STOP_SECONDS = 4
# A cluster can look alive and never run a task again, as when its worker hangs.
_CLUSTER_SILENCE_SECONDS = 25
_SWEEP_SILENCE_SECONDS = 600


def supervise(*, lock: int, sockets: Sequence[int], say: Callable[[str], None]) -> None:
    """Keeps the service's processes alive until Ctrl-C or SIGTERM. `lock` is the service's."""
    stop_signals = _collect_stop_signals()
    arguments = [f"--fd={each}" for each in sockets]
    web = Child("web", lambda: spawning.exec_command("uvicorn", *arguments, keep=sockets), keep=sockets)
    cluster = Child(health.CLUSTER, run_cluster, silence=_CLUSTER_SILENCE_SECONDS)
    sweep = Child(health.SWEEP, lambda: Sweep().repeat(), silence=_SWEEP_SILENCE_SECONDS)
    try:
        web.keep_alive()
        preload()
        gc.collect()
        gc.freeze()  # Or each fork's collector would write to, and so copy, every page.
        while not stop_signals:
            for child in (web, cluster, sweep):
                child.keep_alive()
            time.sleep(0.25)
        say("Stopping. Jobs that are running go on.")
    finally:
        sweep.kill()
        cluster.kill()  # Its tasks are only wake-ups, so there is nothing to drain.
        web.terminate(_WEB_STOP_SECONDS)
        web.kill()
        end_service_processes()
        for descriptor in (*sockets, lock):
            os.close(descriptor)
        with suppress(Error):
            registry.note_away(machines.local())
        dismiss_idle_runners()


def _collect_stop_signals() -> list[int]:
    received: list[int] = []
    for number in spawning.STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, lambda number, _frame: received.append(number))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, spawning.STOP_SIGNALS)
    return received
