from typing import Any

from django.core.management.base import CommandError

from ccbridge.core.commands import BridgeCommand
from ccbridge.ops.doctor import examine


class Command(BridgeCommand):
    help = "Checks git, Claude Code and its login, repos, sandbox and disk. Spends no tokens."
    needs_database = False  # It explains what the other commands refuse.

    def handle(self, *args: Any, **options: Any) -> None:
        findings = examine()
        for finding in findings:
            self.stdout.write(str(finding))
        if failed := dict.fromkeys(finding.subject for finding in findings if finding.level == "FAIL"):
            raise CommandError(f"Not ready: {', '.join(failed)}; each FAIL line above names its fix.")
