from typing import Any

from django.core.management.base import CommandParser

from ccbridge.core import schema
from ccbridge.core.actors import OWNER
from ccbridge.core.commands import BridgeCommand
from jobs.services.machines import retire_machine


class Command(BridgeCommand):
    help = "Stops waiting for a machine that will not be back. Its history is kept."
    needs_database = False  # The machine that replaces it is refused until this has freed the name.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")

    def handle(self, *args: Any, name: str, **options: Any) -> None:
        schema.require_current()
        self.say(f"Retired {retire_machine(name=name, by=OWNER)}. Its jobs' reports and logs remain.")
