import sys
from argparse import ArgumentTypeError
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.core.management.base import CommandParser

from ccbridge.core.actors import OWNER
from ccbridge.core.commands import BridgeCommand
from ccbridge.core.errors import invalid
from ccbridge.core.text import MAX_TEXT_BYTES, checked_text
from jobs.services.attachments import save_attachment
from jobs.services.submit import submit_job
from jobs.services.tail import show_job

_FIELDS = ("repo", "title", "model", "effort", "base_branch", "plan_first", "staged", "inputs", "depends_on")


class Command(BridgeCommand):
    help = "Hands a brief to Claude Code."

    def add_arguments(self, parser: CommandParser) -> None:
        many: dict[str, Any] = {"action": "append", "default": []}
        parser.add_argument("repo")
        parser.add_argument("brief", help="- reads it from stdin")
        parser.add_argument("--follow", action="store_true", help="print the log until the job is at rest")
        parser.add_argument("--title", default="")
        parser.add_argument("--model", default="")
        parser.add_argument("--effort", default="", help="low, medium, high, xhigh or max")
        parser.add_argument("--base-branch", default="")
        parser.add_argument(
            "--plan-first", action="store_true", help="change nothing until a plan is accepted"
        )
        parser.add_argument("--staged", action="store_true", help="work on copies of the inputs alone")
        parser.add_argument("--input", "--inputs", dest="inputs", metavar="PATH_OR_GLOB", **many)
        parser.add_argument("--depends-on", type=int, metavar="JOB", **many)
        parser.add_argument("--label", "--labels", dest="labels", type=_label, metavar="NAME=VALUE", **many)
        parser.add_argument("--from-session", default="", metavar="ID", help="carry on a terminal session")
        parser.add_argument("--attach", type=Path, metavar="FILE", **many)

    def handle(self, *args: Any, **options: Any) -> None:
        job = submit_job(
            **{name: options[name] for name in _FIELDS},
            brief=_read_stdin() if options["brief"] == "-" else options["brief"],
            from_session=options["from_session"],
            labels=dict(options["labels"]),
            attachments=[_attach(path) for path in options["attach"]],
            by=OWNER,
        )
        try:
            show_job(job, follow=options["follow"], say=self.say)
        except KeyboardInterrupt:
            sys.exit(f"Job {job.pk} goes on; cancel it on its page.")


def _label(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError("write a label as NAME=VALUE")
    return name, value


def _read_stdin() -> str:
    raw = sys.stdin.buffer.read(MAX_TEXT_BYTES + 8)
    # The length is checked before the encoding, since cutting the input may split a character.
    checked_text(raw.decode("utf-8-sig", errors="ignore"), "brief")
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise invalid("The brief is not UTF-8 text; save it as UTF-8.") from None


def _attach(path: Path) -> int:
    try:
        with path.open("rb") as file:
            return save_attachment(file=UploadedFile(file, path.name, size=path.stat().st_size), by=OWNER).pk
    except OSError as error:
        raise invalid(f"{path} cannot be attached ({error.strerror}); check the path.") from None
