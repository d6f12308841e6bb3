"""Who may start. CI runs these on PostgreSQL as well."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import IntegrityError, connection
from django.utils import timezone

from ccbridge.core.actors import OWNER
from ccbridge.core.paths import run_file
from jobs import lifecycle
from jobs.models import Job, MachineHold, Message, RunStatus
from jobs.queue import holds
from jobs.queue.claim import claim
from jobs.queue.dispatch import jobs_needing_runner, startable_jobs
from jobs.queue.endings import Ending, HoldRequest, end_run, failure
from jobs.queue.recovery import recover
from jobs.services.control import cancel_job
from jobs.services.replies import reply


def states(*jobs):
    rows = Job.objects.filter(pk__in=[job.pk for job in jobs]).order_by("pk")
    return [job.waiting_on or job.status for job in rows]


def at_once(action, items):
    def act(item):
        try:
            return action(item)
        finally:
            connection.close()

    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(act, items))


@pytest.mark.django_db(transaction=True)
def test_racing_claims_keep_to_the_slots_the_checkout_and_the_order(make_repo, make_job, settings):
    settings.MAX_RUNNING = 3
    album, code = make_repo("album", mode="direct"), make_repo("code")
    jobs = [make_job(repo) for repo in (album, album, code, album, code, code)]

    runs = at_once(claim, [job.pk for job in reversed(jobs)] * 2)

    assert len(list(filter(None, runs))) == 3
    assert states(*jobs) == ["running", "repo_lock", "running", "repo_lock", "running", "slot"]


@pytest.mark.django_db(transaction=True)
def test_events_written_at_once_have_no_gap(make_repo, make_job):
    job = make_job(make_repo())

    at_once(lambda _: [lifecycle.log(job.pk, "agent", "a\0\ud800") for _ in range(20)], range(6))

    assert list(job.events.order_by("seq").values_list("seq", "text")) == [
        (n, "a\ufffd\ufffd") for n in range(1, 121)
    ]


def test_the_database_itself_refuses_a_second_running_direct_job(make_repo, make_job):
    album = make_repo(mode="direct")
    make_job(album, status="running")
    with pytest.raises(IntegrityError):
        make_job(album, status="running")


def test_a_reply_that_arrives_as_the_run_ends_queues_the_job_again(make_repo, make_job):
    job = make_job(make_repo())
    run = claim(job.pk)
    reply(job_id=job.pk, text="One more thing", by=OWNER)

    end_run(run, Ending(RunStatus.DONE, report="Done."))
    assert states(job) == ["queued"]

    end_run(claim(job.pk), failure("setup", "No compiler."))
    assert states(job) == ["failed"]
    assert not Message.objects.get().seen


def test_one_job_at_a_time_probes_a_hold_and_a_pause_outlasts_it(make_repo, make_job):
    repo = make_repo()
    first, second = make_job(repo), make_job(repo)
    end_run(claim(first.pk), Ending(RunStatus.HELD, reason="Log in.", hold=HoldRequest("login")))
    assert startable_jobs() == []

    MachineHold.objects.update(until=timezone.now() - timedelta(seconds=1))
    assert startable_jobs() == [first.pk]
    probe = claim(first.pk)
    assert (claim(second.pk), states(second)) == (None, ["login"])

    holds.pause_queue(by=OWNER)
    holds.note_model_answered(probe.started_at)
    assert (startable_jobs(), states(second)) == ([], ["paused"])
    holds.resume_queue(by=OWNER)
    assert startable_jobs() == [second.pk]


def test_one_models_limit_holds_only_its_jobs(make_repo, make_job, settings):
    settings.MAX_RUNNING = 10
    repo, on_opus = make_repo(), make_repo("other", model="claude-opus-5-6")
    unnamed, named, inheriting = make_job(repo), make_job(repo, model="Opus[1m]"), make_job(on_opus)
    sonnet, also_unnamed = make_job(on_opus, model="sonnet"), make_job(repo)

    def meet_limit(job, family):
        hold = HoldRequest("usage_limit", timezone.now() + timedelta(days=2), family, job.chosen_model)
        end_run(claim(job.pk), Ending(RunStatus.HELD, reason="Limit.", hold=hold))

    meet_limit(named, "opus")
    assert startable_jobs() == [unnamed.pk, sonnet.pk, also_unnamed.pk]
    meet_limit(unnamed, "opus")
    assert startable_jobs() == [sonnet.pk]
    assert states(unnamed, named, inheriting, also_unnamed) == ["usage_limit"] * 4

    until = holds.current_hold().until
    run = claim(sonnet.pk)
    holds.note_model_answered(run.started_at, "sonnet")
    assert holds.current_hold().until == until
    meet_limit(make_job(repo, model="fable"), "fable")
    assert [hold.model_family for hold in holds.all_holds()] == ["fable", "opus"]

    MachineHold.objects.filter(model_family="opus").update(until=timezone.now())
    assert startable_jobs() == [unnamed.pk]
    holds.note_model_answered(claim(unnamed.pk).started_at, "")
    assert startable_jobs() == [named.pk, inheriting.pk, also_unnamed.pk]


@pytest.mark.parametrize(
    ("status", "unmerged", "starts"),
    [("merged", False, True), ("done", False, True), ("done", True, False), ("failed", False, False)],
)
def test_a_dependency_is_met_once_nothing_is_left_to_merge(make_repo, make_job, status, unmerged, starts):
    repo = make_repo()
    later = make_job(repo)
    later.depends_on.add(make_job(repo, status=status, has_unmerged_commits=unmerged))

    claim(later.pk)

    assert states(later) == ["running" if starts else "dependency"]


def test_a_cancelled_dependency_fails_the_job(make_repo, make_job):
    repo = make_repo()
    first, later = make_job(repo), make_job(repo)
    later.depends_on.add(first)

    cancel_job(job_id=first.pk, by=OWNER)
    jobs_needing_runner()

    later.refresh_from_db()
    assert (later.status, later.fail_type) == ("failed", "dependency")


def test_a_crashed_job_is_not_resumed_on_code_that_the_service_has_not_loaded(make_repo, make_job):
    job = make_job(make_repo())
    claim(job.pk)
    run_file("version").write_text("an earlier release")

    assert not recover(job.pk, "Killed.")
    assert states(job) == ["queued"]


def test_a_cancel_withdraws_an_approval_that_was_never_used(make_repo, make_job):
    job = make_job(make_repo())
    job.decisions.create(repo=job.repo, kind="permission", status="answered", title="make clean")

    cancel_job(job_id=job.pk, by=OWNER)

    assert job.decisions.get().status == "closed"
