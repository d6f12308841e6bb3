"""The django-q2 cluster runs its pusher and its monitor in one process, which saves about 10 MB."""

import os
import threading
import uuid
from multiprocessing import Process

from django_q.cluster import Sentinel
from django_q.monitor import monitor
from django_q.pusher import pusher


def run_cluster() -> None:
    """Runs until its process group is killed."""
    _Sentinel(stop_event=threading.Event(), start_event=threading.Event(), cluster_id=uuid.uuid4())


class _Sentinel(Sentinel):
    def spawn_monitor(self) -> Process:
        return self.spawn_process(self._push_and_monitor)

    def spawn_pusher(self) -> Process:
        """Returns the monitor's process, which the sentinel always starts or replaces first."""
        return self.monitor

    def reincarnate(self, process: Process) -> None:
        """Gives up after a kill, whose victim held a queue's lock. The supervisor starts a new cluster."""
        if (process.exitcode or 0) < 0:
            os._exit(1)
        super().reincarnate(process)

    def _push_and_monitor(self) -> None:
        threading.Thread(target=self._monitor, daemon=True).start()
        pusher(self.task_queue, self.event_out, self.broker)

    def _monitor(self) -> None:
        try:
            monitor(self.result_queue, self.broker)
        finally:
            os._exit(1)  # The sentinel then replaces both.
