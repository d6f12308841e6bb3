from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from ccbridge.core import tasks


class Command(BaseCommand):
    help = "Internal: runs one background task. The service starts these itself."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")

    def handle(self, *args: Any, name: str, **options: Any) -> None:
        tasks.run(name)
