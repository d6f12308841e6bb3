from pathlib import Path

from django.db import models
from django.utils import timezone

from artifacts.kinds import kind_of
from ccbridge.core import machines, paths
from ccbridge.core.language import translated
from jobs.models.job import Job, new_key
from jobs.models.rights import Right, rights_in

COPIES_FOLDER = "attachment-copies"


class Attachment(models.Model):
    name = models.CharField(max_length=255)
    size = models.BigIntegerField()
    machine = machines.MachineField(help_text="It was uploaded there. Its job's machine fetches a copy.")
    key = models.CharField(max_length=32, default=new_key, editable=False)
    created_by = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name

    @property
    def kind(self) -> str:
        return kind_of(self.name)

    @property
    def file(self) -> Path:
        """Returns the upload, or on another machine the place for its copy."""
        return paths.folder("attachments" if self.is_here else COPIES_FOLDER) / self.key

    @property
    def is_here(self) -> bool:
        return machines.is_local(self.machine)


class Message(models.Model):
    """Holds a brief, reply or set of answers on its way to the model."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="messages")
    text = models.TextField()
    attachments = models.ManyToManyField(Attachment, related_name="messages", blank=True)
    by = models.CharField(max_length=200)
    request_key = models.CharField(max_length=64, null=True, unique=True)  # noqa: DJ001 (NULLs may repeat)
    created_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(null=True, help_text="Handed to Claude Code, which may yet lose it.")
    delivered_at = models.DateTimeField(null=True, help_text="The model has answered with it in view.")
    seen = models.BooleanField(default=False, help_text="A result listed it, so it is never sent again.")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.text[:80]


class EventKind(models.TextChoices):
    STATUS = "status"
    OWNER = "owner"
    AGENT = "agent"
    TOOL_CALL = "tool_call"
    TOOL_RESULT = "tool_result"
    DENIAL = "denial"
    ERROR = "error"
    NOTICE = "notice"


class Event(models.Model):
    """Records a line of a job's log. `seq` has no gaps, and rows become visible in its order."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="events", db_index=False)
    seq = models.PositiveIntegerField()
    kind = models.CharField(max_length=20, choices=EventKind)
    by = models.CharField(max_length=200, blank=True)
    at = models.DateTimeField(default=timezone.now)
    data = models.JSONField(default=dict, help_text="By kind: status; tool; is_error; message (its id).")
    text = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "seq"], name="event_seq_is_unique")]

    def __str__(self) -> str:
        return f"{self.kind}: {self.text[:80]}"


class Denial(models.Model):
    """Records a tool call that the policy refused, with what would let it through."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="denials")
    turn = models.PositiveIntegerField(null=True, blank=True, help_text="The number of its Run, if known.")
    command = models.TextField()
    reason = models.TextField()
    translations = models.JSONField(null=True, blank=True, help_text="Of its reason, by language.")
    shape = models.TextField(blank=True)
    shapes = models.JSONField(null=True, blank=True, help_text="For a line that needs several shapes.")
    folder = models.TextField(blank=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.command[:80]

    @property
    def translated_reason(self) -> str:
        return translated(self.reason, self.translations)

    @property
    def rights(self) -> list[Right]:
        return rights_in(vars(self))
