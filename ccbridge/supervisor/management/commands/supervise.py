from typing import Any

from django.core.management.base import CommandParser

from ccbridge.core.commands import BridgeCommand
from ccbridge.supervisor.supervise import supervise


class Command(BridgeCommand):
    help = "Internal: what `serve` becomes once the data folder is ready."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--lock", type=int, required=True, help="the descriptor of the service's lock")
        parser.add_argument("--fd", type=int, action="append", required=True, help="a listening socket")

    def handle(self, *args: Any, lock: int, fd: list[int], **options: Any) -> None:
        supervise(lock=lock, sockets=fd, say=self.say)
