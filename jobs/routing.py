"""These decorators run a service on the machine that has its job."""

from ccbridge.core.machines import calls
from jobs.models import Job

_machine_of_job = calls.machine_by("job_id", Job, "pk")

on_jobs_machine = calls.on_machine(_machine_of_job)
on_jobs_machine_or_here = calls.on_machine(_machine_of_job, or_here=True)
