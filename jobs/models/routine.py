from django.db import models
from django.utils.translation import gettext_lazy as _

from repos.models import Effort, Repo


class Routine(models.Model):
    """Submits a brief on a cron schedule. Each tick is a fresh job."""

    name = models.CharField(_("name"), max_length=100, unique=True)
    repo = models.ForeignKey(Repo, models.CASCADE, related_name="routines", verbose_name=_("repo"))
    brief = models.TextField(_("brief"))
    cron = models.CharField(_("schedule"), max_length=100)
    enabled = models.BooleanField(_("enabled"), default=True)
    title = models.CharField(_("title"), max_length=1000, blank=True)
    model = models.CharField(_("model"), max_length=200, blank=True)
    effort = models.CharField(
        _("effort"), max_length=10, choices=Effort, blank=True, db_default="", default=""
    )
    base_branch = models.CharField(_("base branch"), max_length=250, blank=True)
    plan_first = models.BooleanField(_("plan first"), default=False)
    staged = models.BooleanField(_("staged"), default=False)
    inputs = models.JSONField(_("inputs"), default=list, blank=True)
    labels = models.JSONField(_("labels"), default=dict, blank=True)
    depends_on = models.ManyToManyField("jobs.Job", related_name="+", blank=True)
    attachments = models.ManyToManyField("jobs.Attachment", related_name="routines", blank=True)

    class Meta:
        ordering = ["name"]
        verbose_name = _("routine")
        verbose_name_plural = _("routines")

    def __str__(self) -> str:
        return self.name

    @property
    def job_title(self) -> str:
        return self.title or self.name
