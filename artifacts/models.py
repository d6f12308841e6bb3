from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _


class Kind(models.TextChoices):
    AUDIO = "audio", _("audio")
    VIDEO = "video", _("video")
    IMAGE = "image", _("image")
    TEXT = "text", _("text")
    FILE = "file", _("file")


class Artifact(models.Model):
    """A file that a report listed, as it was then."""

    job = models.ForeignKey("jobs.Job", models.CASCADE, related_name="artifacts", verbose_name=_("job"))
    run = models.ForeignKey("jobs.Run", models.CASCADE, related_name="artifacts")
    path = models.TextField(_("path"), help_text="As listed.")
    source = models.TextField(blank=True, help_text="The real, absolute path at the time.")
    kind = models.CharField(_("kind"), max_length=10, choices=Kind)
    size = models.BigIntegerField(_("size"), null=True, blank=True)
    problem = models.TextField(blank=True)
    created_at = models.DateTimeField(_("created"), default=timezone.now)

    class Meta:
        ordering = ["pk"]
        verbose_name = _("artifact")
        verbose_name_plural = _("artifacts")

    def __str__(self) -> str:
        return self.path
