from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from ccbridge.core.actors import OWNER
from ccbridge.core.commands import BridgeCommand
from repos.config import import_config


class Command(BridgeCommand):
    help = "Registers or updates the repos in a TOML file, all or nothing, and prints what changed."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> str:
        return "\n".join(import_config(file=file, by=OWNER))
