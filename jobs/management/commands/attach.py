import sys
from typing import Any

from django.core.management.base import CommandParser

from ccbridge.core.actors import OWNER
from ccbridge.core.commands import BridgeCommand
from jobs.services.attach import attach, attach_line


class Command(BridgeCommand):
    help = "Opens a job's session in this terminal, in its workspace."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("job", type=int)
        parser.add_argument("--print", action="store_true", help="print a shell line that opens it instead")

    def handle(self, *args: Any, **options: Any) -> None:
        if options["print"]:
            self.say(attach_line(job_id=options["job"], by=OWNER))
        elif status := attach(job_id=options["job"], by=OWNER, say=self.say):
            sys.exit(status)
