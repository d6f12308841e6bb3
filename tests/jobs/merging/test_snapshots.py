"""What git said is stored when a Run ends, and refreshed when the owner acts by hand."""

import re
import subprocess
from pathlib import Path

import pytest

from ccbridge.core.actors import OWNER
from jobs import merging
from jobs.api.schemas import JobOut
from jobs.lifecycle import get_job
from jobs.merging import refresh, snapshots
from jobs.models import Job, Run, RunStatus
from jobs.queue.endings import Ending, end_run
from jobs.queue.plan import unmet_dependencies
from jobs.services import control, reading, replies
from tests.jobs.admin import stage
from tests.support.checkouts import merge, revert
from tests.support.helpers import commit, git, write


@pytest.fixture
def repo(make_repo):
    return make_repo(files={"a.txt": "a\n"})


@pytest.fixture
def git_calls(monkeypatch):
    calls, start = [], subprocess.Popen.__init__

    def record(self, command, *arguments, **options):
        if "git" in command:
            calls.append(command)
        start(self, command, *arguments, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", record)
    return calls


def run(job, *commits, left=None):
    job = stage.start(job)
    for files in commits:
        stage.commit(job, files)
    write(job.workspace().path, left or {})
    end_run(job.runs.last(), Ending(RunStatus.DONE, report="Done."))
    return get_job(job.pk)


def finished(repo, **options):
    return run(stage.submit(repo), {"a.txt": "job\n"}, {"b.txt": "b\n"}, **options)


def exact(job):
    return JobOut.of(reading.read_job(job_id=job.pk, by=OWNER))


def reply(job):
    return replies.reply(job_id=job.pk, text="More", by=OWNER)


def diff(job):
    return [
        (each.change.path, each.change.added)
        for each in reading.read_diff(job_id=job.pk, limit=9, by=OWNER).items
    ]


def refreshed(job):
    merging.refresh_unmerged_jobs()
    return get_job(job.pk)


def inbox_blockers(owner):
    html = owner.get("/admin/").text
    found = re.findall(r'data-blocker="(\w+)"', html)
    assert ("Cannot be merged yet" in html) == bool(found) != ("Ready to review and merge" in html)
    return found


@pytest.mark.parametrize("mode", ["worktree", "direct"])
def test_answers_to_writes_and_lists_run_no_git(make_repo, mode, owner, git_calls):
    repo = make_repo(mode=mode)
    job, queued = finished(repo, left={"draft.txt": "x"}), stage.submit(repo)
    steps = [
        lambda: control.close_job(job_id=job.pk, by=OWNER),
        lambda: reply(job),
        lambda: control.cancel_job(job_id=job.pk, by=OWNER),
        lambda: queued,
        lambda: control.cancel_job(job_id=queued.pk, by=OWNER),
    ]
    for step in steps:
        git_calls.clear()
        answer = JobOut.after(written := step())
        reading.list_jobs(limit=9, by=OWNER)
        assert [owner.get(page).status_code for page in ("/admin/", "/admin/jobs/job/")] == [200, 200]
        assert git_calls == []
        assert answer == exact(written)
    exact(job)
    assert git_calls


def test_the_snapshot_follows_a_merge_and_a_revert(repo, git_calls):
    job = finished(repo)
    for act, blockers in ((merge, []), (revert, ["reverted"])):
        act(job)
        git_calls.clear()
        answer = JobOut.after(job)
        assert (git_calls, answer.merge_blockers, len(answer.commits)) == ([], blockers, 2)
        assert answer == exact(job)


def test_a_run_without_a_snapshot_is_answered_from_git(repo):
    job = finished(repo)
    job = run(reply(job), {"c.txt": "c\n"})
    Run.objects.filter(number=2).update(snapshot=None)
    assert len(JobOut.after(job).commits) == 3
    Job.objects.update(git_watch=None)
    assert len(snapshots.stored_snapshot(refreshed(job)).commits) == 3


def test_a_list_too_long_to_store_is_answered_whole(repo, monkeypatch):
    monkeypatch.setattr(snapshots, "MAX_STORED_ITEMS", 2)
    job = finished(repo, left=dict.fromkeys("xyz", ""))
    assert snapshots.stored_snapshot(job).uncommitted == ["x", "y"]
    assert JobOut.after(job).uncommitted == ["x", "y", "z"]


def test_the_inbox_follows_blockers_as_they_come_and_go(repo, owner):
    job = finished(repo, left={"draft.txt": "x"})
    assert inbox_blockers(owner) == ["uncommitted_changes"]
    steps = [
        ((job.workspace().path / "draft.txt").unlink, []),
        (lambda: write(repo.path, {"a.txt": "mine\n"}), ["checkout_dirty"]),
        (lambda: git(repo.path, "restore", "a.txt"), []),
        (lambda: commit(repo.path, {"a.txt": "mine\n"}), ["conflict"]),
        (lambda: git(repo.path, "revert", "--no-edit", "HEAD"), []),
    ]
    for step, expected in steps:
        refreshed(job), refreshed(job)
        step()
        refreshed(job)
        assert inbox_blockers(owner) == expected


def test_the_background_task_runs_no_git_while_nothing_changes(repo, git_calls):
    assert not merging.any_refresh_due()
    job = finished(repo)
    assert merging.any_refresh_due()
    refreshed(job)
    git_calls.clear()
    refreshed(job)
    assert (git_calls, merging.any_refresh_due()) == ([], False)


def test_the_background_task_leaves_the_rest_to_its_next_call(repo, monkeypatch):
    monkeypatch.setattr(refresh, "REFRESH_SECONDS", 0)
    finished(repo), finished(repo)
    commit(repo.path, {"a.txt": "mine\n"})
    for blocked in (1, 2):
        merging.refresh_unmerged_jobs()
        assert Job.objects.filter(merge_blocker__isnull=False).count() == blocked


def merge_commit(repo, job):
    commit(repo.path, {"other.txt": "o\n"})
    git(repo.path, "merge", "--no-edit", job.branch)


def fast_forward(repo, job):
    git(repo.path, "merge", "--ff-only", job.branch)
    commit(repo.path, {"other.txt": "o\n"})


def fast_forward_after_catching_up(repo, job):
    commit(repo.path, {"other.txt": "o\n"})
    git(job.workspace().path, "merge", "--no-edit", "main")
    git(repo.path, "merge", "--ff-only", job.branch)


def squash(repo, job):
    git(repo.path, "merge", "--squash", job.branch)
    git(repo.path, "commit", "-m", "Squashed")
    commit(repo.path, {"other.txt": "o\n"})


def rebase(repo, job):
    commit(repo.path, {"other.txt": "o\n"})
    git(repo.path, "cherry-pick", f"main..{job.branch}")


def delete_branch(repo, job):
    git(repo.path, "worktree", "remove", job.workspace().path)
    git(repo.path, "branch", "-D", job.branch)


@pytest.mark.parametrize("deleted", [False, True])
@pytest.mark.parametrize(
    "by_hand", [merge_commit, fast_forward, fast_forward_after_catching_up, squash, rebase]
)
def test_a_merge_by_hand_counts_and_can_be_reverted(repo, by_hand, deleted):
    job = finished(repo)
    stage.submit(repo, depends_on=[job.pk])
    assert refreshed(job).status == "done"
    assert unmet_dependencies()
    by_hand(repo, job)
    if deleted:
        delete_branch(repo, job)

    assert refreshed(job).status == "merged"

    git(repo.path, "gc", "--quiet", "--prune=now")
    assert (unmet_dependencies(), merging.any_refresh_due()) == ([], False)
    assert "by hand" in job.events.order_by("seq").last().text
    assert (len(exact(job).commits), diff(job)) == (2, [("a.txt", 1), ("b.txt", 1)])
    revert(job)
    assert git(repo.path, "ls-files").split() == ["a.txt", "other.txt"]
    assert Path(repo.path, "a.txt").read_text() == "a\n"
    assert exact(job).status == "cancelled"


@pytest.mark.parametrize("by_hand", [fast_forward, squash])
def test_reading_notices_a_merge_by_hand_and_a_later_run_keeps_it(repo, owner, by_hand):
    job = finished(repo)
    by_hand(repo, job)
    assert 'data-status="merged"' in owner.get(job.page).text
    assert run(reply(job)).status == "merged"
    job = run(reply(job), {"c.txt": "c\n"})
    assert (exact(job).status, job.merges.count()) == ("done", 1)


def test_what_is_not_wholly_on_the_base_does_not_count_as_merged(repo):
    empty, partly = run(stage.submit(repo), left={"x": "x"}), finished(repo)
    untidy = run(stage.submit(repo), {"c.txt": "c\n"}, left={"x": "x"})
    deleted, first, twin = (run(stage.submit(repo), {name: "same\n"}) for name in ("d", "e", "e"))
    git(repo.path, "merge", "--no-edit", f"{partly.branch}^")
    git(repo.path, "merge", "--no-edit", untidy.branch)
    git(twin.workspace().path, "commit", "--amend", "-m", "Twin")
    (empty.workspace().path / "x").unlink()
    merge(first)
    delete_branch(repo, deleted)

    jobs = (empty, partly, untidy, deleted, twin)
    assert [exact(job).status for job in jobs] == ["done"] * 5
    assert [get_job(job.pk).has_unmerged_commits for job in jobs] == [False, True, True, True, True]


def test_a_branch_deleted_before_its_commits_arrive_still_counts(repo):
    job = finished(repo)
    head = exact(job).head
    delete_branch(repo, job)
    assert refreshed(job).merge_blocker["code"] == "branch_mismatch"
    git(repo.path, "merge", head)
    assert refreshed(job).status == "merged"


@pytest.mark.parametrize("change", [fast_forward, lambda repo, job: commit(repo.path, {"a.txt": "mine\n"})])
def test_a_refresh_leaves_a_job_that_was_taken_up_meanwhile(repo, change):
    loaded_earlier = finished(repo)
    change(repo, loaded_earlier)
    reply(loaded_earlier)
    rows = list(Job.objects.values()), list(Run.objects.values())

    merging.refresh_job(loaded_earlier)

    assert (list(Job.objects.values()), list(Run.objects.values())) == rows
    assert not loaded_earlier.merges.exists()


def test_a_stray_file_does_not_make_a_merged_job_unmerged(repo):
    job = merge(finished(repo))
    write(job.workspace().path, {"stray.txt": ""})
    assert exact(job).uncommitted == ["stray.txt"]
    assert not get_job(job.pk).has_unmerged_commits


def test_a_reply_from_the_page_runs_no_git(repo, owner, git_calls):
    job = finished(repo)
    git_calls.clear()
    owner.post(f"/admin/do/reply/{job.pk}/", {"text": "More", "request_id": "r1"})
    assert (get_job(job.pk).status, git_calls) == ("queued", [])
