"""What `serve` looks after, again and again. It also makes up for every lost wake-up."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from django.conf import settings
from django.db import connection
from django_q.tasks import async_task

from artifacts import previews
from ccbridge.core import disk, idempotency, tasks
from ccbridge.core.language import in_owners_language
from ccbridge.core.notifications import outbox
from ccbridge.ops import housekeeping
from ccbridge.supervisor.children import Child, Children
from jobs import human_queue, merging
from jobs.models import Hold, Wait
from jobs.queue import dispatch, health, holds, recovery
from jobs.services import attachments

logger = logging.getLogger(__name__)

_SECOND, _MINUTE, _HOUR = 1, 60, 3600
_PING_SECONDS = 5
_JOBS_STOP_SECONDS = 5
_WEDGED_SECONDS = 25
_CLUSTER_START_SECONDS = 60
_CHORES = {
    outbox.send_due: outbox.any_due,
    merging.push_due: merging.any_push_due,
    previews.make_previews: previews.any_preview_due,
}


class Sweep:
    def __init__(self, children: Children) -> None:
        self._duties: dict[Callable[[], object], float] = {
            self._tend_reserve: _SECOND,
            holds.tend_holds: 2 * _SECOND,
            recovery.end_stuck_runners: 2 * _SECOND,
            recovery.recover_dead_runners: _SECOND,
            merging.settle_interrupted_merges: _SECOND,
            dispatch.dispatch: _SECOND,
            _keep_spare_runner: _SECOND,
            human_queue.sync_queue_files: _SECOND,
            partial(health.beat, "sweep"): _SECOND,
            _wake_due_chores: 5 * _SECOND,
            **{ClusterPulse(name, children.clusters).take: _PING_SECONDS for name in health.CLUSTERS},
            self._ping_monitor: _SECOND,
            housekeeping.rotate_logs: _MINUTE,
            housekeeping.alert_on_low_disk: _MINUTE,
            idempotency.forget_old: _HOUR,
            attachments.remove_unused: _HOUR,
        }
        self._due_at = dict.fromkeys(self._duties, 0.0)
        self._next_ping = 0.0
        self._had_room_at = float("-inf")

    def repeat(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            for duty, interval in self._duties.items():
                if time.monotonic() >= self._due_at[duty] and not stopping.is_set():
                    self._due_at[duty] = time.monotonic() + interval
                    self._do(duty)
            stopping.wait(_SECOND)

    def _do(self, duty: Callable[[], object]) -> None:
        try:
            with in_owners_language():
                duty()
        except Exception:
            logger.exception("The sweep goes on without %s.", getattr(duty, "__name__", duty))
            self._due_at[duty] += 5 * _SECOND
            connection.close()

    def _tend_reserve(self) -> None:
        """Not given up at once: the command that is filling the disk would take that room too."""
        if not disk.is_full():
            self._had_room_at = time.monotonic()
        elif time.monotonic() < self._had_room_at + _JOBS_STOP_SECONDS:
            return
        disk.tend_reserve()

    def _ping_monitor(self) -> None:
        """All is well while jobs can run and no hold needs the owner."""
        if not settings.PING_URL or time.monotonic() < self._next_ping or not health.jobs_can_run():
            return
        if not Hold.objects.filter(reason__in=[Wait.LOGIN, Wait.RESTART]).exists():
            self._next_ping = time.monotonic() + _MINUTE
            threading.Thread(target=housekeeping.ping, daemon=True).start()


class ClusterPulse:
    """A cluster can look alive and never run a task again, so it is given one to run."""

    def __init__(self, name: str, child: Child) -> None:
        self.name, self.child = name, child
        self._last_beat = 0.0
        self._heard_at = 0.0

    def take(self) -> None:
        if (beat := health.last_beat(self.name)) != self._last_beat:
            self._last_beat, self._heard_at = beat, time.monotonic()
        has_answered = self._heard_at > self.child.started_at
        limit = (
            self._heard_at + _WEDGED_SECONDS
            if has_answered
            else self.child.started_at + _CLUSTER_START_SECONDS
        )
        if time.monotonic() > limit:
            logger.warning("The %s cluster runs no tasks, and is restarted.", self.name)
            self.child.kill()
        async_task("jobs.queue.health.beat", self.name, cluster=self.name)


def _keep_spare_runner() -> None:
    if not Hold.objects.filter(reason=Wait.RESTART).exists():
        dispatch.keep_spare_runner()


def _wake_due_chores() -> None:
    for chore, is_due in _CHORES.items():
        if is_due() and not tasks.is_busy(chore):
            tasks.wake(chore)
