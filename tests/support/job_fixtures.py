import shlex

import pytest

from jobs.models import Status
from tests.support.helpers import write


@pytest.fixture
def as_job():
    """Runs a shell command as the job's own Bash would."""

    def run(job, command):
        finished = job.workspace().launcher().shell(command)
        assert finished.ok, finished.output
        return finished.output

    return run


@pytest.fixture
def job_commits(as_job):
    def commit(job, files, message="Work"):
        write(job.workspace().path, files)
        names = shlex.join(files)
        return as_job(
            job, f"git add -f {names} && git commit -qm '{message}' -- {names} && git rev-parse HEAD"
        )

    return commit


@pytest.fixture
def end_run():
    def end(job):
        job.workspace_state = job.workspace().release()
        job.save(update_fields=["workspace_state"])

    return end


@pytest.fixture
def done_job(make_job, job_commits, end_run):
    """A job at rest that has committed `files`."""

    def make(repo, files=None, **fields):
        job = make_job(repo, prepared=True, **{"status": Status.DONE, **fields})
        if files:
            job_commits(job, files)
        end_run(job)
        return job

    return make
