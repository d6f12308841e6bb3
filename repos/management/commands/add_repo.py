import shlex
from typing import Any

from django.core.management.base import CommandParser

from ccbridge.core.actors import OWNER
from ccbridge.core.commands import BridgeCommand
from repos.config import add_repo, offered_presets, warnings_of
from repos.settings import settings_of


class Command(BridgeCommand):
    help = "Registers a checkout, or updates the repo of that name."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path")
        parser.add_argument("--name", default="", help="the folder's name unless given")
        parser.add_argument("--mode", default="", help="worktree, direct or staged")
        parser.add_argument(
            "--machine", default="", help="the machine that has the checkout, if not this one"
        )
        parser.add_argument(
            "--preset",
            action="append",
            default=[],
            metavar="NAME",
            help="python, node, go, rust, make or media",
        )
        parser.add_argument(
            "--detect", action="store_true", help="choose presets, setup and check from the repo's files"
        )

    def handle(self, *args: Any, preset: list[str], detect: bool, **options: Any) -> str:
        given = {key: options[key] for key in ("path", "name", "mode", "machine")}
        repo, lines = add_repo(**given, presets=preset, detect=detect, by=OWNER)
        lines = lines or [f"{repo.name} is registered already; nothing changed."]
        lines += [f"Warning: {text}" for text in warnings_of(settings_of(repo))]
        if not detect and (offers := offered_presets(repo)):
            command = ["ccbridge", "add_repo", repo.path, "--name", repo.name, "--detect"]
            command += ["--machine", repo.machine] if options["machine"] else []
            names = ", ".join(offer.name for offer in offers)
            lines += [f"To set it up for {names}:", f"  {shlex.join(command)}"]
        return "\n".join(lines)
