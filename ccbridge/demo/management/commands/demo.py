from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from ccbridge.core.commands import BridgeCommand
from ccbridge.demo.run import run_demo


class Command(BridgeCommand):
    help = "Runs cc-bridge in a throwaway folder, with sample repos and a scripted model. Needs no login."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=settings.PORT)

    def handle(self, *args: Any, port: int, **options: Any) -> None:
        run_demo(port=port, say=self.say)
