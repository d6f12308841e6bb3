from typing import Any

from ccbridge.core.actors import OWNER
from ccbridge.core.commands import BridgeCommand
from repos.config import export_config


class Command(BridgeCommand):
    help = "Prints the defaults and every repo as TOML that import_config reads."

    def handle(self, *args: Any, **options: Any) -> str:
        return export_config(by=OWNER)
