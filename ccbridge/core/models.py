from django.db import models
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
