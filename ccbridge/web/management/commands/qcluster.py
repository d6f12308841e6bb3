import gc
from typing import Any

from django_q.management.commands import qcluster

import ccbridge.core.chores
import jobs.queue.dispatch  # noqa: F401 (loaded before the fork, so that the processes share it)


class Command(qcluster.Command):
    """django-q2's own, in less memory: the checks would load every page and route."""

    requires_system_checks: list[str] = []

    def handle(self, *args: Any, **options: Any) -> None:
        gc.freeze()
        super().handle(*args, **options)
