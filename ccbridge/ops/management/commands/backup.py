from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from ccbridge.core.actors import OWNER
from ccbridge.core.commands import BridgeCommand
from ccbridge.ops.backup import backup
from repos.settings import absolute


class Command(BridgeCommand):
    help = "Writes the database, the secret key and the repos' queue and memory files to a .tar.gz."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file")

    def handle(self, *args: Any, file: str, **options: Any) -> str:
        return "\n".join(backup(file=absolute(file, Path.cwd()), by=OWNER))
