import gc
from importlib import import_module
from typing import Any

from django_q.management.commands import qcluster


class Command(qcluster.Command):
    """django-q2's own, in less memory: the checks would load every page and route."""

    requires_system_checks: list[str] = []

    def handle(self, *args: Any, **options: Any) -> None:
        import_module("jobs.queue.dispatch")  # Before the fork, so that the processes share it.
        gc.freeze()
        super().handle(*args, **options)
