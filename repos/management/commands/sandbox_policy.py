from typing import Any

from django.core.management.base import CommandParser

from ccbridge.core.actors import OWNER
from ccbridge.core.commands import BridgeCommand
from repos.services.sandbox_policy import describe_sandbox


class Command(BridgeCommand):
    help = "Prints what a sandboxed job in the repo is granted."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("repo", help="The repo's name")

    def handle(self, *args: Any, repo: str, **options: Any) -> str:
        return describe_sandbox(repo=repo, by=OWNER)
