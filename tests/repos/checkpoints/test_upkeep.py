from io import StringIO

from django.core.management import call_command

from ccbridge.core.actors import OWNER
from ccbridge.ops.backup import _checkpoints_left_out
from ccbridge.ops.doctor.checkpoints import check_checkpoints
from jobs.services.deletion import delete_job, delete_repo
from repos.checkpoints.store import Store
from tests.support.checkouts import files_of
from tests.support.helpers import write
from tests.support.runs import PlayedRun, listed, restore, run_shell


def cleanup(*flags):
    call_command("cleanup", "--days=0", *flags, stdout=(output := StringIO()))
    return output.getvalue()


def stored(repo_id):
    return set(files_of(Store(repo_id).objects).values())


def test_cleanup_frees_only_copies_that_nothing_needs(repo, job, make_job, checkout):
    run_shell(job, "echo job > .env")
    write(checkout, {"draft.txt": "second draft"})
    crashed = PlayedRun(make_job(repo, status="done"))
    crashed.shell("rm draft.txt")
    crashed.crash()
    run_shell(make_job(repo, status="done"), "true")
    before = stored(repo.pk)
    assert ("would remove 1 copy" in cleanup("--dry-run"), stored(repo.pk)) == (True, before)
    assert ("removed 1 copy" in cleanup(), before - stored(repo.pk)) == (True, {b"draft\n"})
    restore(job, ".env")
    restore(crashed.job, "draft.txt")
    assert [(checkout / name).read_text() for name in (".env", "draft.txt")] == ["SECRET=1\n", "second draft"]


def test_deleting_a_repo_leaves_the_owners_only_copies_as_files(repo, job):
    run_shell(job, "echo job | tee .env notes.txt new.txt; rm takes/1.wav")
    repo_id, (kept,) = repo.pk, delete_repo(repo_id=repo.pk, by=OWNER)
    cleanup()
    assert ("kept-files" in kept.reasons[0], stored(repo_id)) == (True, set())
    assert files_of(kept.folder / "kept-files") == {
        "before-run-1/.env": b"SECRET=1\n",
        "before-run-1/takes/1.wav": b"take one",
    }


def test_a_job_that_holds_no_only_copy_leaves_nothing_behind(job):
    restore(run_shell(job, "rm .env; echo job | tee notes.txt new.txt"), ".env")
    assert delete_job(job_id=job.pk, by=OWNER) == []


def test_doctor_and_backup_speak_of_checkpoints(repo, job):
    run_shell(job, "echo job > .env")
    assert [(each.level, "4 copies" in each.text) for each in check_checkpoints()] == [("ok", True)]
    assert "4 copies" in next(_checkpoints_left_out())
    for copy in Store(repo.pk).objects.iterdir():
        copy.unlink()
    assert "copies of .env are missing" in list(check_checkpoints())[-1].text
    assert not listed(job)[".env"].restorable
    run_shell(job, "true", number=2)
    assert b"take one" in stored(repo.pk)


def test_deleting_a_job_keeps_another_jobs_work_that_it_removed(repo, job, make_job):
    run_shell(job, "echo first | tee take.wav mix.wav")
    other = run_shell(make_job(repo, status="done"), "rm take.wav; echo own > own.wav")
    run_shell(other, "echo again > own.wav; echo more >> mix.wav", number=2)
    restore(other, "own.wav")
    (kept,) = delete_job(job_id=other.pk, by=OWNER)
    assert files_of(kept.folder / "kept-files") == {
        "before-run-1/take.wav": b"first\n",
        "before-run-2/mix.wav": b"first\n",
    }


def test_a_manifest_that_a_kill_cut_short_misleads_nothing(repo, job, checkout):
    run_shell(job, "true")
    write(checkout, {"draft.txt": "second draft"})
    run_shell(job, "true", number=2)
    write(Store(repo.pk).folder, {"draft-checkout-manifest.jsonl": '{"scope": {"ro'})
    assert [each.level for each in check_checkpoints()] == ["ok"]
    assert "removed 1 copy" in cleanup()
