from django.db import models

from jobs.models.job import Job


class JobWords(models.Model):
    """Holds a job's distinct words as search compares them, since no database folds text as another does.

    On SQLite, triggers on this table fill the trigram index `jobs_trigrams`. A migration that rebuilds the
    table must make them again.
    """

    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="words")
    text = models.TextField()

    def __str__(self) -> str:
        return self.text[:80]
