from typing import Any

from django.core.management.base import CommandParser

from ccbridge.core.actors import OWNER
from ccbridge.core.commands import BridgeCommand
from ccbridge.ops.move_database import move_database


class Command(BridgeCommand):
    help = "Copies everything from SQLite to an empty PostgreSQL database, and leaves the old file as it is."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("url", help="like postgres://user:password@host/name")

    def handle(self, *args: Any, url: str, **options: Any) -> str:
        return "\n".join(move_database(url=url, by=OWNER))
