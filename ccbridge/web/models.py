from django.db import models
from django.utils.translation import gettext_lazy as _
from oauth2_provider.models import Application


class LoginLink(models.Model):
    """Stores the hash of a link that logs the owner in once, never the link itself."""

    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"until {self.expires_at:%Y-%m-%d %H:%M}"


class Connector(Application):
    """Represents a chat host as an OAuth client."""

    class Meta:
        proxy = True
        verbose_name = _("chat connector")
        verbose_name_plural = _("chat connectors")

    def clean(self) -> None:
        """Does nothing: `ccbridge.web.oauth.connectors` checks what is typed, and fills in the rest."""
