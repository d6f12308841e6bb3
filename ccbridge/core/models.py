from datetime import timedelta

from django.db import models
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext_lazy as _


class Token(models.Model):
    """Stores the hash of a bearer token for REST and MCP, never the token itself."""

    name = models.CharField(_("name"), max_length=100)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    scopes = models.JSONField(_("scopes"), default=list)
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    last_used_at = models.DateTimeField(_("last used"), null=True, blank=True)
    revoked_at = models.DateTimeField(_("revoked"), null=True, blank=True)

    class Meta:
        verbose_name = _("token")
        verbose_name_plural = _("tokens")

    def __str__(self) -> str:
        return self.name


class Receipt(models.Model):
    """Stores the first successful response to an idempotent request."""

    key = models.CharField(max_length=64, unique=True)
    body_digest = models.CharField(max_length=64)
    response = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return self.key


class Notification(models.Model):
    """Stores an alert and tracks its delivery to every target."""

    key = models.CharField(max_length=200, unique=True)
    title = models.TextField(_("title"))
    body = models.TextField(blank=True)
    page = models.CharField(max_length=200)
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    due_at = models.DateTimeField(null=True, default=timezone.now, db_index=True)
    tries = models.PositiveIntegerField(default=0)
    reached = models.JSONField(default=list, help_text="Hashes of the targets that have it.")

    class Meta:
        verbose_name = _("notification")
        verbose_name_plural = _("notifications")

    def __str__(self) -> str:
        return self.title

    @property
    def state(self) -> str:
        if self.due_at:
            return "retrying" if self.tries else "due"
        return "sent" if self.reached else "given_up" if self.tries else "no_target"


class MachineQuerySet(models.QuerySet["Machine"]):
    def in_service(self) -> "MachineQuerySet":
        return self.filter(retired_at=None)

    def online(self) -> "MachineQuerySet":
        return self.filter(_is_online())

    def away(self) -> "MachineQuerySet":
        return self.exclude(_is_online())

    def with_state(self) -> "MachineQuerySet":
        return self.annotate(online=models.Case(models.When(_is_online(), then=True), default=False))


def _is_online() -> models.Q:
    # By the database's clock, since those of the machines may differ.
    return models.Q(is_up=True, seen_at__gt=Now() - timedelta(seconds=Machine.SILENCE_SECONDS))


class Machine(models.Model):
    """Describes a machine that runs `serve` on this database."""

    SILENCE_SECONDS = 15
    """After this long without a heartbeat, a machine is away."""

    name = models.CharField(_("name"), max_length=64, unique=True)
    key = models.CharField(max_length=32, help_text="It is random, and kept in the machine's data folder.")
    place = models.TextField(help_text="Its host and data folder, which tell it from a copy.")
    secret_digest = models.CharField(max_length=64)
    url = models.TextField(help_text="The other machines fetch its files here.")
    release = models.CharField(max_length=40)
    code_digest = models.CharField(max_length=64)
    slots = models.PositiveIntegerField()
    data_folder = models.TextField()
    home = models.TextField()
    language = models.CharField(max_length=10, blank=True, help_text="The owner's; the same on each row.")
    time_zone = models.CharField(max_length=100, blank=True, db_default="")
    alert_targets = models.JSONField(default=list, help_text="Hashes of its CCBRIDGE_NOTIFY.")
    is_up = models.BooleanField(default=False, help_text="It has neither stopped nor left a call untaken.")
    seen_at = models.DateTimeField(null=True)
    retired_at = models.DateTimeField(null=True)

    objects = MachineQuerySet.as_manager()

    online: bool
    """It is set by `with_state`."""

    class Meta:
        ordering = ["name"]
        verbose_name = _("machine")
        verbose_name_plural = _("machines")

    def __str__(self) -> str:
        return self.name


class Call(models.Model):
    """Carries a function call to another machine, and its answer back. Both are signed."""

    class State(models.TextChoices):
        WAITING = "waiting"
        TAKEN = "taken"
        ANSWERED = "answered"
        LOST = "lost"

    addressee = models.CharField(max_length=64)
    state = models.CharField(max_length=10, choices=State, default=State.WAITING)
    payload = models.TextField()
    answer = models.TextField(blank=True)
    expires_at = models.DateTimeField(help_text="From then on it may not be taken.")

    def __str__(self) -> str:
        return f"{self.addressee}: {self.state}"


class VapidKey(models.Model):
    """Stores the one key pair that signs Web Push messages. Browsers bind their subscriptions to it."""

    private_pem = models.TextField()
    public_pem = models.TextField()
    application_server_key = models.CharField(max_length=100)

    def __str__(self) -> str:
        return self.application_server_key


class PushSubscription(models.Model):
    """Stores where and how to send Web Push messages to one browser."""

    digest = models.CharField(max_length=64, unique=True, help_text="The hash of the endpoint.")
    endpoint = models.TextField()
    p256dh = models.CharField(max_length=100)
    auth = models.CharField(max_length=30)
    origin = models.TextField(help_text="The address at which that browser opens the pages.")
    name = models.CharField(max_length=100)
    created_at = models.DateTimeField(default=timezone.now)
    jwt = models.TextField(blank=True)
    jwt_signed_at = models.DateTimeField(null=True)
    error = models.CharField(max_length=100, blank=True, help_text="Why the latest message did not go.")

    def __str__(self) -> str:
        return self.name
