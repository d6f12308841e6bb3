from typing import Any

from django.core.management.base import CommandParser

from ccbridge.core.actors import OWNER
from ccbridge.core.commands import BridgeCommand
from ccbridge.ops.service import install_service, service_file


class Command(BridgeCommand):
    help = "Writes a launchd agent or a systemd user unit for `serve`, and prints how to load it."
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--print", action="store_true", help="only print the file")

    def handle(self, *args: Any, **options: Any) -> str:
        return service_file().content if options["print"] else "\n".join(install_service(by=OWNER))
