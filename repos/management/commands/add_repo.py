import shlex
from typing import Any

from django.core.management.base import CommandParser

from ccbridge.core.actors import OWNER
from ccbridge.core.commands import BridgeCommand
from repos.config import add_repo, offered_presets


class Command(BridgeCommand):
    help = "Registers a checkout, or updates the repo of that name."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path")
        parser.add_argument("--name", default="", help="the folder's name unless given")
        parser.add_argument("--mode", default="", help="worktree, direct or staged")
        parser.add_argument(
            "--preset", action="append", default=[], metavar="NAME", help="allow pytest, npm or ffmpeg"
        )

    def handle(self, *args: Any, path: str, name: str, mode: str, preset: list[str], **options: Any) -> str:
        repo, lines = add_repo(path=path, name=name, mode=mode, presets=preset, by=OWNER)
        lines = lines or [f"{repo.name} is registered already; nothing changed."]
        for offer in offered_presets(repo):
            command = ["ccbridge", "add_repo", repo.path, "--name", repo.name, "--preset", offer.name]
            lines += [f"To let its jobs run {', '.join(offer.shapes)}:", f"  {shlex.join(command)}"]
        return "\n".join(lines)
