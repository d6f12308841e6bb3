import pytest
from django.utils import timezone

from ccbridge.core.actors import OWNER
from jobs.lifecycle import get_job
from jobs.merging.pull_requests import opening, polling
from jobs.models import Job, PullRequest

on_github = pytest.mark.parametrize("forge", ["github"], indirect=True)


def open_pull(job, **options):
    return opening.open_pull_request(job_id=job.pk, by=OWNER, **options).pull_requests.last()


def poll(job):
    """Lets the time until the next poll pass, and returns the job's pull request after it."""
    PullRequest.objects.filter(due_at__isnull=False).update(due_at=timezone.now())
    polling.poll_due()
    return job.pull_requests.last()


def set_status(job, status):
    Job.objects.filter(pk=job.pk).update(status=status, status_at=timezone.now())


def status_of(job):
    return get_job(job.pk).status
