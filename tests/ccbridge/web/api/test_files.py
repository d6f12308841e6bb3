from pathlib import Path

from ccbridge.core.models import Receipt
from tests.ccbridge.web.api.helpers import report_files
from tests.support.helpers import write
from tests.support.runs import run_shell


def test_a_chat_lists_and_restores_files(chat, make_repo, make_job):
    repo = make_repo("album", mode="direct")
    write(repo.path, {"draft.txt": "draft", "take.wav": "take"})
    job, checkout = run_shell(make_job(repo, status="done"), "rm draft.txt take.wav"), Path(repo.path)
    items = chat("list_job_files", job_id=job.pk)["items"]
    assert items[0] == {"path": "draft.txt", "change": "deleted", "restorable": True}

    chat("restore_job_file", job_id=job.pk, path="draft.txt")
    assert ((checkout / "draft.txt").read_text(), (checkout / "take.wav").exists()) == ("draft", False)
    assert chat("revert_job", job_id=job.pk, restore_files=True)["status"] == "cancelled"
    assert (checkout / "take.wav").read_text() == "take"


def test_a_restore_that_is_repeated_after_a_crash_is_not_undone(api, make_repo, make_job):
    repo = make_repo("album", mode="direct")
    write(repo.path, {"take.wav": "take"})
    job = run_shell(make_job(repo, status="done"), "echo louder > take.wav")
    route, body = f"/jobs/{job.pk}/files/restore", {"path": "take.wav", "request_id": "one"}

    first = api.post(route, json=body).json()
    Receipt.objects.filter(response=first).get().delete()  # The server died before it stored its answer.

    assert api.post(route, json=body).json() == first
    assert Path(repo.path, "take.wav").read_text() == "take"


def test_a_chat_goes_back_to_a_take_in_a_worktree(chat, finished):
    path = finished.workspace().path / "mix.txt"
    path.write_text("one")
    (take,) = report_files(finished, "mix.txt")
    path.write_text("two")
    assert chat("restore_artifact", artifact_id=take.pk) == {"restored": "mix.txt"}
    assert path.read_text() == "one"
    chat("restore_job_file", job_id=finished.pk, path="mix.txt")
    assert path.read_text() == "two"
