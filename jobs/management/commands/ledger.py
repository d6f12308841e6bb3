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
        if counts:
            ledger = read_ledger(**filters, limit=0, by=OWNER)
            self._print({**asdict(ledger.counts), "failed_checks": ledger.failed_checks})
        else:
            for entry in all_entries(**filters, by=OWNER):
                self._print(asdict(entry))

    def _print(self, row: dict[str, Any]) -> None:
        self.stdout.write(json.dumps(row, ensure_ascii=False, cls=DjangoJSONEncoder))
