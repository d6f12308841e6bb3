from typing import Any

from django.core.management.base import CommandParser

from ccbridge.core.actors import OWNER
from ccbridge.core.commands import BridgeCommand
from jobs.services.cleanup import DEFAULT_DAYS, clean_up


class Command(BridgeCommand):
    help = "Removes the workspaces and staged inputs of finished jobs, where nothing would be lost."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--dry-run", action="store_true", help="Only say what would be removed.")
        parser.add_argument(
            "--days",
            type=float,
            default=DEFAULT_DAYS,
            metavar="N",
            help="Only jobs that finished more than N days ago (default: %(default)s).",
        )
        parser.add_argument(
            "--discarded",
            action="store_true",
            help="Also remove the folders of cancelled jobs whose commits are safe on their branch.",
        )
        parser.add_argument(
            "--branches", action="store_true", help="Also remove job branches that are wholly merged."
        )

    def handle(
        self, *args: Any, days: float, dry_run: bool, discarded: bool, branches: bool, **options: Any
    ) -> None:
        cleaned = clean_up(days=days, dry_run=dry_run, discarded=discarded, branches=branches, by=OWNER)
        removed = "would remove" if dry_run else "removed"
        for outcome in cleaned.workspaces:
            self.stdout.write(
                f"Job {outcome.job_id}: {'kept' if outcome.reasons else removed} {outcome.folder}"
            )
            for reason in outcome.reasons:
                self.stdout.write(f"  - {reason}")
        for branch in cleaned.branches:
            verb, why = ("kept", f"\n  - {branch.reason}") if branch.reason else (removed, "")
            self.stdout.write(f"Job {branch.job_id}: {verb} the branch {branch.name}{why}")
        for copy in cleaned.orphaned_copies:
            self.stdout.write(f"A copy that no job lists: {removed} {copy}")
        if cleaned.checkpoint_copies.files:
            self.stdout.write(f"Checkpoints: {removed} {cleaned.checkpoint_copies} that no job needs")
        elif not cleaned.workspaces and not cleaned.branches and not cleaned.orphaned_copies:
            self.stdout.write(
                f"Nothing to remove: no job that finished over {days:g} days ago has a workspace."
            )
        for name in cleaned.other_machines:
            self.stdout.write(f"The jobs on the machine {name} were not looked at; run this there too.")
