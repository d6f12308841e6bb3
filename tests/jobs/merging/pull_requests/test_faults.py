"""Faults that only the loopback GitHub can be told to have."""

import time
from datetime import timedelta

import pytest
from django.utils import timezone

from ccbridge.core.models import Notification
from ccbridge.ops.doctor.forges import check_forges
from jobs.merging.pull_requests import polling
from jobs.models import Event
from tests.jobs.merging.pull_requests.helpers import on_github, open_pull, poll, set_status, status_of
from tests.support.checkouts import merge, refusal_of, script
from tests.support.helpers import git

pytestmark = on_github


def test_offline_a_job_says_so_and_starts_from_the_last_fetch(forge, hosted_repo, make_job):
    forge.is_down = True
    assert refusal_of(make_job, hosted_repo, prepared=True).code == "fetch_failed"
    forge.is_down = False
    fetched = forge.colleague_pushes({"1.txt": "x"})
    make_job(hosted_repo, prepared=True)
    forge.colleague_pushes({"2.txt": "x"})
    forge.is_down = True
    job = make_job(hosted_repo)
    (workspace := job.workspace()).prepare(job.remember)
    assert (workspace.head(), workspace.starting_point()[:7]) == (fetched, "Offline")


def test_lost_answers_open_one_pull_request_and_merge_once(forge, job):
    forge.loses_answers = True
    assert refusal_of(open_pull, job).code == "forge_unreachable"
    forge.post_status(open_pull(job).head, "success")
    assert refusal_of(merge, job).code == "forge_unreachable"
    polling.poll_due()
    assert (len(forge.pulls()), status_of(job), job.merges.count()) == (1, "merged", 1)


def test_an_unreachable_forge_is_logged_once_and_alerts_nobody(forge, job):
    open_pull(job)
    forge.is_down = True
    assert poll(job).error_code == poll(job).error_code == refusal_of(merge, job).code == "forge_unreachable"
    assert (job.events.filter(kind="error").count(), Notification.objects.count()) == (1, 0)
    forge.is_down = False
    assert poll(job).error == ""


@pytest.mark.parametrize("status", [403, 429])
def test_a_rate_limit_pauses_the_polls_of_the_whole_repo(forge, job, done_job, status):
    other = done_job(job.repo, {"b.txt": "1"})
    open_pull(job), open_pull(other)
    spent = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": int(time.time()) + 1800}
    forge.rate_limit = (status, spent if status == 403 else {"Retry-After": 1800})
    forge.calls.clear()
    assert poll(other).due_at > timezone.now() + timedelta(minutes=20)
    set_status(job, "done")
    assert (len(forge.calls), polling.any_poll_due()) == (1, False)


def test_failing_pushes_are_one_inbox_item_a_repo(forge, job, done_job, job_commits, owner):
    jobs = [job, done_job(job.repo, {"b.txt": "1"})]
    for each in jobs:
        open_pull(each)
        job_commits(each, {"c.txt": "1"})
    script(forge.colleague_url / "hooks/update", "echo Quota exceeded; exit 1")
    poll(job)
    inbox = owner.get("/admin/").text
    assert (inbox.count("data-pull-error"), "Quota exceeded" in inbox, Notification.objects.count()) == (
        1,
        True,
        1,
    )


def test_check_runs_count_beside_statuses(forge, job):
    head = open_pull(job).head
    for number, (status, conclusion) in enumerate(
        [("completed", "skipped"), ("queued", None), ("completed", "timed_out")]
    ):
        run = {"id": number, "name": f"run {number}", "status": status, "conclusion": conclusion}
        forge.check_runs.append({**run, "head_sha": head, "output": {"title": "Too slow"}})
    pull = poll(job)
    assert [check["state"] for check in pull.checks] == ["success", "pending", "failure"]
    assert [(item["source"], item["text"]) for item in pull.feedback] == [("run 2", "Too slow")]


def test_a_pull_request_moved_to_another_base_is_not_merged(forge, job):
    pull = open_pull(job)
    forge.colleague_pushes({"x.txt": "x"}, "release", start="main")
    forge.edit(pull.number, base="release")
    forge.post_status(pull.head, "success")
    assert refusal_of(merge, job).code == "branch_mismatch"


def test_a_job_from_before_the_setting_can_open_one(forge, hosted_repo, done_job, settings):
    hosted_repo.land = ""
    hosted_repo.save()
    job = done_job(hosted_repo, {"a.txt": "1"})
    assert refusal_of(open_pull, job).code == "not_mergeable"
    hosted_repo.land = "pull_request"
    hosted_repo.save()
    forge.post_status(open_pull(job).head, "success")
    assert merge(job).latest_pull_request().state == "merged"


def test_the_token_has_three_sources_and_never_leaks(forge, job, settings, tmp_path, as_job):
    def doctor():
        return str(*check_forges())

    open_pull(job)
    settings.SERVICE_ENVIRONMENT["CCBRIDGE_FORGE_TOKEN"] = forge.token
    job.repo.env_pass = ["CCBRIDGE_FORGE_TOKEN"]
    assert forge.token not in as_job(job, "env; git config --list")
    settings.FORGE_TOKEN = "a-wrong-token"
    assert (poll(job).error_code, doctor()[:4]) == ("forge_token", "FAIL")
    stored = [list(rows.values()) for rows in (job.pull_requests, Event.objects, Notification.objects)]
    assert "a-wrong-token" not in f"{stored} {doctor()}"

    settings.FORGE_TOKEN = ""
    settings.SERVICE_ENVIRONMENT["PATH"] = f"{tmp_path}:{settings.SERVICE_ENVIRONMENT['PATH']}"
    settings.SERVICE_ENVIRONMENT["GIT_CONFIG_NOSYSTEM"] = "1"
    script(tmp_path / "gh", f'[ "$4" = {forge.site.removeprefix("http://")} ] && echo {forge.token}')
    assert doctor().startswith("ok")
    script(tmp_path / "gh", "exit 1")
    assert "No token" in doctor()
    git(job.repo.path, "config", "credential.helper", f"!echo username=owner; echo password={forge.token}; :")
    assert (doctor()[:2], poll(job).error) == ("ok", "")


def test_a_sandboxed_job_takes_in_the_fetched_base_and_lands(forge, hosted_repo, done_job, as_job, data_dir):
    (data_dir / "claude.env").write_text("ANTHROPIC_API_KEY=dummy\n")
    hosted_repo.sandbox = True
    hosted_repo.save()
    job = done_job(hosted_repo, {"a.txt": "1"})
    forge.colleague_pushes({"theirs.txt": "x"})
    job.workspace().prepare(job.remember)
    as_job(job, "git merge origin/main && test -e theirs.txt")
    forge.post_status(open_pull(job).head, "success")
    assert merge(job).status == "merged"
