from django.db import models
from django.utils.translation import gettext_lazy as _
from oauth2_provider.models import Application


class LoginLink(models.Model):
    """A link that logs the owner in once. Only its hash is kept."""

    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"until {self.expires_at:%Y-%m-%d %H:%M}"


class Connector(Application):
    """A chat host, as an OAuth client."""

    class Meta:
        proxy = True
        verbose_name = _("chat connector")
        verbose_name_plural = _("chat connectors")

    def clean(self) -> None:
        """`ccbridge.web.oauth.connectors` checks what is typed, and fills in the rest."""
