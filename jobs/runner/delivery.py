"""This module hands the owner's messages to Claude Code, and records how far each has got."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from django.db.models import F, QuerySet
from django.utils import timezone

from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from ccbridge.core.text import tail
from jobs import lifecycle
from jobs.models import Attachment, EventKind, Job, Message
from jobs.runner import prompt
from jobs.runner.claude import Claude
from jobs.services.attachments import copy_to_job
from repos.claude_setup.plugins import expand_command

_RECAP_CHARACTERS = 100_000


class MessageDelivery:
    def __init__(self, job: Job, claude: Claude, attachments: Path, *, has_history: bool) -> None:
        self.job = job
        self.claude = claude
        self.attachments = attachments
        self.has_history = has_history
        """It is true if the session began with the job's earlier turns."""
        self.in_flight: dict[str, list[int]] = {}
        """Maps a uuid to its messages until a result lists it. Using one twice could double the text."""
        self.echoed: set[str] = set()
        self._answered: set[str] = set()

    @property
    def is_unanswered(self) -> bool:
        """Says whether something was sent that the model has not had in view."""
        return not self._answered.issuperset(self.in_flight)

    def send(self, *notes: str) -> bool:
        """Sends `notes` and all new messages as one, and returns whether there was anything to send."""
        sent = [pk for ids in self.in_flight.values() for pk in ids]
        messages = list(
            self.job.messages.filter(seen=False).exclude(pk__in=sent).annotate(model=F("job__model"))
        )
        if messages and messages[0].model not in ("", self.claude.model):  # A reply chose it during this Run.
            self.claude.set_model(messages[0].model)
        texts = [*notes, *(text for message in messages for text in self._texts(message))]
        if not (texts := [text for text in texts if text.strip()]):
            return False
        key = str(uuid.uuid4())
        self.in_flight[key] = [message.pk for message in messages]
        self._messages([key]).update(sent_at=timezone.now())
        self.claude.send(key, texts)
        return True

    def note_delivered(self, uuids: Iterable[str]) -> None:
        """Records that the model has replied with these messages in view, and all that were echoed before."""
        if keys := (self.in_flight.keys() & {*uuids, *self.echoed}) - self._answered:
            self._answered.update(keys)
            self._messages(keys).filter(delivered_at=None).update(delivered_at=timezone.now())

    def note_seen(self, uuids: Sequence[str]) -> None:
        self._messages(uuids).update(seen=True)
        for key in uuids:
            self.in_flight.pop(key, None)

    def note_turn_over(self) -> None:
        """Marks all answered messages as seen: a result lists 64 at most, and none if we stop the turn."""
        self.note_seen(list(self._answered))

    def recap(self) -> list[str]:
        """Returns the brief and the end of the conversation, for a session that has lost them."""
        if not (seen := list(self.job.messages.filter(seen=True))):
            return []
        said = [(each.created_at, "\n".join(["The owner wrote:", *self._content(each)])) for each in seen]
        reports = self.job.runs.exclude(report="").exclude(ended_at=None).values_list("ended_at", "report")
        said += [(at, f"You reported:\n{report}") for at, report in reports if at]
        brief, *rest = (text for _, text in sorted(said))
        return [prompt.LOST_TRANSCRIPT, brief, tail("\n\n".join(rest), _RECAP_CHARACTERS)]

    def _messages(self, keys: Iterable[str]) -> QuerySet[Message]:
        return Message.objects.filter(pk__in=[pk for key in keys for pk in self.in_flight.get(key, ())])

    def _texts(self, message: Message) -> Iterator[str]:
        if message.sent_at:
            yield prompt.POSSIBLE_REPEAT
        yield from self._content(message)

    def _content(self, message: Message) -> Iterator[str]:
        yield message.text
        if command := expand_command(message.text, self.claude.launch.setup.entries):
            yield command
        for attachment in message.attachments.all():
            yield self._attachment_note(attachment)

    def _attachment_note(self, attachment: Attachment) -> str:
        try:
            return f"[cc-bridge] The owner attached {copy_to_job(attachment, self.attachments)}"
        except Refusal as refusal:
            news = _("The attachment %(name)s did not reach the job; send it again. %(cause)s")
            lifecycle.log(
                self.job.pk, EventKind.ERROR, news % {"name": attachment.name, "cause": refusal.detail}
            )
            return f"[cc-bridge] The owner attached {attachment.name}, which did not arrive. Say so."
