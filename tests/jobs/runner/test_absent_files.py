from contextlib import closing

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from ccbridge.core import machines
from ccbridge.core.actors import OWNER
from ccbridge.core.machines import registry
from ccbridge.core.wakeup_pipe import WakeupPipe
from jobs.models import RunStatus
from jobs.queue import recovery
from jobs.queue.claim import claim
from jobs.queue.endings import Ending
from jobs.runner import attempt
from jobs.runner.session import Session
from jobs.services.attachments import save_attachment


@pytest.mark.django_db(transaction=True)
def test_a_job_goes_back_to_the_queue_if_its_attachments_machine_has_just_left(
    make_repo, make_job, monkeypatch
):
    def unreachable(*arguments):
        raise registry.away(machines.local())

    job, endings = make_job(make_repo()), []
    memo = save_attachment(file=SimpleUploadedFile("memo.txt", b"low"), by=OWNER)
    job.messages.create(text="Listen", by="owner").attachments.add(memo)
    monkeypatch.setattr(attempt, "machines", type("Shared", (), {"is_shared": lambda: True}))
    monkeypatch.setattr(attempt, "copy_to_job", unreachable)
    monkeypatch.setattr(attempt.Attempt, "_run_session", lambda *arguments: Ending(RunStatus.DONE))

    with closing(WakeupPipe("test")) as wakeup, closing(Session(job.key)) as session:
        for _ in range(4):
            run = claim(job.pk)
            endings.append(attempt.Attempt(run, session, wakeup).execute())
            recovery.finish(run, endings[-1])

    assert [ending.status for ending in endings] == ["held", "held", "held", "done"]
