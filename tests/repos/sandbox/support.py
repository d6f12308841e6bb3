"""These functions play a job's part without a model, through the same launcher."""

import hashlib

from ccbridge.core.actors import OWNER
from jobs.merging import merge_blockers, merge_job
from jobs.models import Job, Status
from jobs.services.cleanup import clean_up


def attempt(job, command):
    return job.workspace().launcher().shell(command)


def run(job, command):
    finished = attempt(job, command)
    assert finished.ok, finished.output
    return finished.output


def commits(job, name, text="work"):
    return run(
        job, f"echo {text} > {name} && git add {name} && git commit -qm 'Write {name}' && git rev-parse HEAD"
    )


def end_run(job):
    """Returns what the owner is warned of."""
    workspace = job.workspace()
    job.workspace_state = workspace.release()
    Job.objects.filter(pk=job.pk).update(workspace_state=job.workspace_state, status=Status.DONE)
    job.refresh_from_db()
    return workspace.warnings


def start_run(job):
    job.refresh_from_db()
    job.workspace().prepare(job.remember)


def merge(job):
    end_run(job)
    merge_job(job_id=job.pk, by=OWNER)
    job.refresh_from_db()


def blockers(job):
    end_run(job)
    return [refusal.code for refusal in merge_blockers(job)]


def cleaned(job):
    """Runs cleanup, and returns its reasons to keep the job's folder."""
    Job.objects.filter(pk=job.pk).exclude(status=Status.MERGED).update(status=Status.DONE)
    (outcome,) = [each for each in clean_up(days=0, by=OWNER).workspaces if each.job_id == job.pk]
    return outcome.reasons


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
