from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from ccbridge.core.actors import OWNER
from ccbridge.core.commands import BridgeCommand
from ccbridge.ops.restore import restore
from repos.settings import absolute


class Command(BridgeCommand):
    help = "Puts a backup in place while the service is stopped, and keeps what it replaces."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file")

    def handle(self, *args: Any, file: str, **options: Any) -> str:
        return "\n".join(restore(file=absolute(file, Path.cwd()), by=OWNER))
