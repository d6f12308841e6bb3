import os
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from jobs.runner.main import run


class Command(BaseCommand):
    help = "Internal: drives Claude Code for one job. The service starts these itself."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--job", type=int, help="without it, waits for the next job that may start")
        parser.add_argument("--lock", type=int, required=True, help="the descriptor of its inherited lock")

    def handle(self, *args: Any, job: int | None, lock: int, **options: Any) -> None:
        run(job_id=job, lock=os.fdopen(lock, "ab"))
