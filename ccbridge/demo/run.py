"""The demo runs the whole service on sample repos. `cli` has given it a throwaway data folder."""

import signal
import subprocess
from collections.abc import Callable

from django.conf import settings

from ccbridge.core import paths, processes, spawning
from ccbridge.core.actors import OWNER, SCOPES
from ccbridge.core.errors import invalid
from ccbridge.core.tokens import create_token
from ccbridge.demo import samples, story
from ccbridge.demo.model import ScriptedModel
from jobs.models import ACTIVE, Job
from jobs.services import control
from jobs.services.submit import submit_job


def run_demo(*, port: int, say: Callable[[str], None]) -> None:
    if not settings.IS_DEMO:
        raise invalid("Start the demo with `ccbridge demo`, which gives it a folder of its own.")
    root = paths.data_folder().parent
    with ScriptedModel(fallback=story.next_step) as model:
        (root / "home").mkdir()
        variables = {**model.env(), "HOME": root / "home", "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        paths.claude_env().write_text("".join(f"{name}='{value}'\n" for name, value in variables.items()))
        samples.register(root)
        for repo, brief in story.BRIEFS.items():
            submit_job(repo=repo, brief=brief, by=OWNER)
        say("This is a demo. Claude Code, git and the pages are real, but the model is scripted: it plays")
        say("the same short story whatever you write. No login is used, and all is deleted when you stop.")
        say(f"A token for the API: {create_token(name='demo', scopes=SCOPES, by=OWNER)}")
        try:
            _serve(port)
        finally:
            _end_jobs()


def _serve(port: int) -> None:
    """Runs `serve` as a child, since the scripted model lives in this process."""
    command = spawning.our_command("serve", f"--port={port}", "--public-port=0")
    service = subprocess.Popen(command, env=spawning.our_environment())
    for number in spawning.STOP_SIGNALS:
        signal.signal(number, lambda *_signal: service.terminate())
    if service.wait() > 0:
        raise SystemExit(service.returncode)


def _end_jobs() -> None:
    for job_id in Job.objects.filter(status__in=ACTIVE).values_list("pk", flat=True):
        control.cancel_job(job_id=job_id, by=OWNER)
    for mark in Job.objects.values_list("key", flat=True):
        processes.end_marked(mark)
