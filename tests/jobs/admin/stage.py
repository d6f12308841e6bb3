"""Plays the runner's part with the real services, so that a page can be shown a job in any state at once."""

import subprocess

from django.urls import reverse
from django.utils import timezone

from artifacts.collection import collect_artifacts
from ccbridge.core.actors import OWNER
from jobs import lifecycle
from jobs.models import Decision, Run, RunStatus, Status
from jobs.queue.endings import Ending, end_run, failure
from jobs.reports import read_report
from jobs.services.submit import submit_job
from tests.support.helpers import write

QUESTIONS = """Two things to settle.

## Decisions needed
1. Which tone?
   - A. Warm (recommended)
   - B. Dry
2. Which length?
   - A. Short
   - B. Long (recommended)
"""


def submit(repo, brief="Do it", **fields):
    return submit_job(repo=repo.name, brief=brief, **fields, by=OWNER)


def start(job):
    job.refresh_from_db()
    assert lifecycle.move(job.pk, leaving=[Status.QUEUED], to=Status.RUNNING)
    Run.objects.create(job=job, number=job.runs.count() + 1)
    job.workspace().prepare(job.remember)
    deliver(job)
    job.refresh_from_db()
    return job


def deliver(job):
    job.messages.filter(seen=False).update(delivered_at=timezone.now(), seen=True)


def run_command(job, command, limit_seconds=600, started_at=None):
    lifecycle.log(job.pk, "tool_call", command, tool="Bash")
    started_at = (started_at or timezone.now()).isoformat()
    activity = {"text": command, "started_at": started_at, "limit_seconds": limit_seconds}
    job.runs.filter(status=RunStatus.RUNNING).update(activity=activity)


def use_tool(job, tool, call, result="ok", is_error=False):
    lifecycle.log(job.pk, "tool_call", call, tool=tool)
    lifecycle.log(job.pk, "tool_result", result, tool=tool, is_error=is_error)


def commit(job, files, subject="Change"):
    """Under the job's own committer name."""
    workspace = job.workspace()
    write(workspace.path, files)
    for command in (["add", "--", *files], ["commit", "-qm", subject]):
        env = workspace.git_identity()
        subprocess.run(["git", *command], cwd=workspace.path, env=env, check=True, capture_output=True)


def finish(job, text="Done."):
    report = read_report([text])
    lifecycle.log(job.pk, "agent", text)
    artifacts = collect_artifacts(job.workspace(), report.artifacts)
    return _end(job, Ending(RunStatus.DONE, report=text, questions=report.questions, artifacts=artifacts))


def fail(job, fail_type="timeout", reason="It ran out of time."):
    return _end(job, failure(fail_type, reason))


def ask_permission(job, command, shape="", folder=""):
    call = {"id": "1", "name": "Bash", "input": {"command": command}, "shape": shape, "folder": folder}
    permission = Decision(title=command, body="It is not among the allowed commands.", call=call)
    return _end(job, Ending(RunStatus.DEFERRED, permission=permission))


def _end(job, ending):
    end_run(job.runs.last(), ending)
    job.refresh_from_db()
    return job


def finished(repo, report="Done.", files=None, **fields):
    job = start(submit(repo, **fields))
    if files:
        commit(job, files)
    return finish(job, report)


def listing(*names):
    return "Listen.\n\n## Artifacts to review\n" + "".join(f"- {name}\n" for name in names)


def tone(path, seconds=100, hertz=440):
    """A small WAV that swells and fades."""
    source = f"sine={hertz}:duration={seconds}:sample_rate=8000,tremolo=f=0.13:d=0.9,volume=6"
    ffmpeg("-f", "lavfi", "-i", source, "-c:a", "pcm_u8", path)


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-y", *map(str, arguments)], check=True)


def fragment_url(name, job, *more):
    return reverse(f"admin:jobs_job_{name}", args=[job.pk, *more])
