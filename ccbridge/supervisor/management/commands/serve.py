from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from ccbridge.core.commands import BridgeCommand
from ccbridge.supervisor.serve import serve


class Command(BridgeCommand):
    help = "Runs cc-bridge: migrates, prints a login link, and keeps the web server and the cluster alive."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default=settings.HOST)
        parser.add_argument("--port", type=int, default=settings.PORT)
        parser.add_argument(
            "--public-port",
            type=int,
            default=settings.PUBLIC_PORT,
            help="a second port with only MCP and OAuth",
        )

    def handle(self, *args: Any, host: str, port: int, public_port: int, **options: Any) -> None:
        serve(host=host, port=port, public_port=public_port, say=self.say)
