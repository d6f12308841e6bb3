from typing import Any

from django.core.management.base import CommandParser

from ccbridge.core.actors import DEFAULT_SCOPES, OWNER, SCOPES
from ccbridge.core.commands import BridgeCommand
from ccbridge.core.tokens import create_token


class Command(BridgeCommand):
    help = "Prints a new API token. Only its hash is kept."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--scopes", default=",".join(DEFAULT_SCOPES), help=f"any of {','.join(SCOPES)}")

    def handle(self, *args: Any, name: str, scopes: str, **options: Any) -> str:
        return create_token(name=name, scopes=scopes.split(","), by=OWNER)
