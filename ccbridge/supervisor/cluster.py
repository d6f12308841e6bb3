"""The django-q2 cluster runs its pusher and its monitor as threads of its sentinel, which saves 20 MB."""

import logging
import os
import uuid
from collections.abc import Callable
from multiprocessing import Process
from threading import Event, Thread

from django_q.cluster import Sentinel
from django_q.monitor import monitor
from django_q.pusher import pusher

logger = logging.getLogger(__name__)


def run_cluster() -> None:
    """Runs until its process group is killed."""
    _Sentinel(stop_event=Event(), start_event=Event(), cluster_id=uuid.uuid4())


class _Part(Thread):
    """This thread starts at once, and stands where django-q2 expects a process."""

    def __init__(self, target: Callable[..., None], *args: object) -> None:
        super().__init__(target=target, args=args, daemon=True)
        self.pid = os.getpid()
        self.start()


class _Sentinel(Sentinel):
    """It forks its worker before it starts a thread, and never afterwards."""

    def spawn_monitor(self) -> Thread:
        return _Part(monitor, self.result_queue, self.broker)

    def spawn_pusher(self) -> Thread:
        return _Part(pusher, self.task_queue, self.event_out, self.broker)

    def reincarnate(self, process: Process | Thread) -> None:
        """Has the supervisor start a new cluster, since what has stopped may have held a queue's lock."""
        logger.warning("%s has stopped or timed out.", process.name)
        os._exit(1)
