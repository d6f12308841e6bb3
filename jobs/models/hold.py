from django.db import models
from django.utils import timezone

from jobs.models.job import Wait


class Hold(models.Model):
    """Records a reason why no job may start: `paused`, `login`, `usage_limit` or `restart`."""

    reason = models.CharField(max_length=20, choices=Wait, primary_key=True)
    detail = models.TextField(blank=True)
    since = models.DateTimeField(default=timezone.now)
    until = models.DateTimeField(null=True, help_text="From then on one job may try.")
    tried_at = models.DateTimeField(default=timezone.now)
    tries = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return self.reason
