from typing import Any

from django.core.management.base import BaseCommand

from jobs.queue.clusters import run_clusters


class Command(BaseCommand):
    help = "Internal: both django-q2 clusters. `serve` starts them itself."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        run_clusters()
