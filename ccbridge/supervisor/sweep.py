"""The sweep does the service's periodic work, and makes up for every lost wake-up."""

import logging
import time
from collections.abc import Callable
from functools import partial

from django.conf import settings
from django.db import connection
from django_q.brokers import get_broker
from django_q.models import OrmQ
from django_q.tasks import async_task

from artifacts import previews
from ccbridge.core import disk, health, idempotency, locks, machines, reconnecting, tasks
from ccbridge.core.language import in_owners_language
from ccbridge.core.machines import answering
from ccbridge.core.notifications import outbox
from ccbridge.ops import housekeeping
from jobs import human_queue, merging, wakeups
from jobs.merging.pull_requests import polling
from jobs.models import Wait
from jobs.queue import absence, dispatch, holds, recovery
from jobs.services import attachments
from repos.workspaces import merge_check

logger = logging.getLogger(__name__)

_SECOND, _MINUTE, _HOUR = 1, 60, 3600
_JOBS_STOP_SECONDS = 5
_BACKGROUND_TASKS = {
    outbox.send_due: outbox.any_due,
    merging.push_due: merging.any_push_due,
    polling.poll_due: polling.any_poll_due,
    previews.make_previews: previews.any_preview_due,
    merge_check.remove_abandoned_checks: merge_check.any_check_abandoned,
}


class Sweep:
    def __init__(self) -> None:
        self._intervals: dict[Callable[[], object], float] = {
            self._maintain_reserve: _SECOND,
            holds.update_holds: 4 * _SECOND,
            recovery.end_stuck_runners: 4 * _SECOND,
            merging.settle_interrupted_merges: 4 * _SECOND,
            _request_runners: _SECOND,
            _ping_cluster: 5 * _SECOND,
            human_queue.sync_queue_files: 2 * _SECOND,
            partial(health.beat, health.SWEEP): _SECOND,
            _wake_due_tasks: 5 * _SECOND,
            merging.tend_merge_queues: 5 * _SECOND,
            _refresh_unmerged_jobs: 5 * _SECOND,
            self._ping_monitor: _SECOND,
            housekeeping.rotate_logs: _MINUTE,
            housekeeping.alert_on_low_disk: _MINUTE,
            idempotency.delete_expired: _HOUR,
            attachments.remove_unused: _HOUR,
            _drop_unserved_tasks: _HOUR,
        }
        if machines.is_shared():
            self._intervals |= {absence.mark_jobs: 2 * _SECOND, answering.delete_old_calls: _HOUR}
        self._due_at = dict.fromkeys(self._intervals, 0.0)
        self._next_ping = 0.0
        self._had_room_at = float("-inf")

    def repeat(self) -> None:
        while locks.is_held(locks.SERVE):  # Otherwise it was killed, and no runner would take a job.
            for step, interval in self._intervals.items():
                if time.monotonic() >= self._due_at[step]:
                    self._due_at[step] = time.monotonic() + interval
                    self._do(step)
            time.sleep(_SECOND)

    def _do(self, step: Callable[[], object]) -> None:
        try:
            with in_owners_language():
                step()
        except Exception as error:
            name, is_outage = getattr(step, "__name__", step), reconnecting.outage(error)
            logger.error("The sweep goes on without %s: %s", name, error, exc_info=not is_outage)
            self._due_at[step] += 5 * _SECOND
            connection.close()

    def _maintain_reserve(self) -> None:
        """Gives the reserve up only after a while, or the command that fills the disk would take it too."""
        if not disk.is_full():
            self._had_room_at = time.monotonic()
        elif time.monotonic() < self._had_room_at + _JOBS_STOP_SECONDS:
            return
        disk.maintain_reserve()

    def _ping_monitor(self) -> None:
        """Pings the owner's monitor while jobs can run and no hold needs the owner."""
        if not settings.PING_URL or time.monotonic() < self._next_ping or not health.jobs_can_run():
            return
        if not any(hold.reason in (Wait.LOGIN, Wait.RESTART) for hold in holds.local_holds()):
            self._next_ping = time.monotonic() + _MINUTE
            tasks.wake(housekeeping.ping)


def _ping_cluster() -> None:
    async_task(tasks.name_of(health.beat), health.CLUSTER)


def _request_runners() -> None:
    # While the cluster has tasks yet to take, more would only pile up behind them.
    if dispatch.jobs_needing_runner() and not get_broker().queue_size():
        wakeups.wake_queue()


def _wake_due_tasks() -> None:
    for task, is_due in _BACKGROUND_TASKS.items():
        if is_due() and not tasks.is_busy(task):
            tasks.wake(task)


def _refresh_unmerged_jobs() -> None:
    if merging.any_refresh_due():
        async_task(tasks.name_of(merging.refresh_unmerged_jobs))


def _drop_unserved_tasks() -> None:
    """Removes the wake-ups that a runner of release 0.1 addresses to a queue that no cluster reads."""
    OrmQ.objects.filter(key__in={"sessions", "default"} - {get_broker().list_key}).delete()
