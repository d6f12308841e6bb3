from typing import Any

from ccbridge.core.actors import OWNER
from ccbridge.core.commands import BridgeCommand
from ccbridge.ops.service_manager import restart_service


class Command(BridgeCommand):
    help = "Starts or restarts what `install_service` installed. Running jobs go on."
    needs_database = False

    def handle(self, *args: Any, **options: Any) -> str:
        return restart_service(by=OWNER)
