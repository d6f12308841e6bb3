import json
from dataclasses import asdict
from typing import Any

from django.core.management.base import CommandParser
from django.core.serializers.json import DjangoJSONEncoder

from ccbridge.core.actors import OWNER
from ccbridge.core.commands import BridgeCommand
from jobs.services.ledger import all_entries, read_ledger


class Command(BridgeCommand):
    help = "Prints every failed, blocked or partial Run as JSON Lines, oldest first."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--repo", default="", help="Only this repo.")
        parser.add_argument("--fail-type", default="", help="Only this cause.")
        parser.add_argument("--label", default="", metavar="NAME[=VALUE]", help="Only jobs with this label.")
        parser.add_argument("--counts", action="store_true", help="Print counts by cause, repo and label.")

    def handle(self, *args: Any, counts: bool, **options: Any) -> None:
        filters = {name: options[name] for name in ("repo", "fail_type", "label")}
        rows = (
            [read_ledger(**filters, limit=0, by=OWNER).counts] if counts else all_entries(**filters, by=OWNER)
        )
        for row in rows:
            self.stdout.write(json.dumps(asdict(row), ensure_ascii=False, cls=DjangoJSONEncoder))
