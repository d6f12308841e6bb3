from datetime import timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone
from django_q.conf import Conf
from django_q.models import OrmQ, Schedule
from django_q.scheduler import scheduler

from ccbridge.core.actors import BRIDGE, OWNER
from ccbridge.core.errors import Refusal
from ccbridge.core.models import Notification
from jobs.human_queue import file_request
from jobs.models import Job, Routine, RunStatus
from jobs.queue.endings import Ending, end_run, failure
from jobs.reports import Question
from jobs.services import routines
from jobs.services.handover import tick_preamble
from jobs.services.ledger import read_ledger
from repos.settings import settings_of
from tests.support.helpers import git


@pytest.fixture
def routine(make_repo):
    daily = Routine(name="Daily", repo=make_repo(), brief="Carry on", cron="0 7 * * *")
    return routines.save_routine(routine=daily, by=OWNER)


def save(routine, **changes):
    for name, value in changes.items():
        setattr(routine, name, value)
    return routines.save_routine(routine=routine, by=OWNER)


def tick(routine):
    routines.tick(routine.pk)
    return Job.objects.latest("pk")


def finish(job, ending=None, **fields):
    Job.objects.filter(pk=job.pk).update(status="running")
    job.messages.update(seen=True)
    end_run(job.runs.create(number=1), ending or Ending(RunStatus.DONE, **fields))
    return Job.objects.get(pk=job.pk)


def asking(*titles):
    return tuple(Question(title, "", ("Yes", "No"), "Yes") for title in titles)


def test_a_tick_is_a_fresh_job_with_the_routines_fields(routine):
    save(routine, model="opus", staged=True, plan_first=True, inputs=["*.md"], labels={"kind": "news"})

    job = tick(routine)

    assert (job.title, job.brief, job.created_by) == ("Daily", "Carry on", "routine:Daily")
    assert (job.model, job.mode, job.planning) == ("opus", "staged", True)
    assert (job.inputs, job.labels) == (["*.md"], {"kind": "news"})


@pytest.mark.parametrize(
    ("status", "jobs"),
    [("queued", 1), ("running", 1), ("waiting_decision", 2), ("failed", 2), ("done", 2), ("cancelled", 2)],
)
def test_a_tick_is_skipped_only_while_the_last_is_active(routine, status, jobs):
    tick(routine)
    Job.objects.update(status=status)
    tick(routine)
    assert Job.objects.count() == jobs


def test_missed_ticks_run_once_and_the_next_is_in_the_owners_zone(
    transactional_db, routine, settings, monkeypatch
):
    settings.TIME_ZONE = "Asia/Tokyo"
    monkeypatch.setattr(Conf, "TIME_ZONE", "Asia/Tokyo")
    save(routine, cron="３０　６ * * *")
    first = routines.next_runs()[routine.pk]
    Schedule.objects.update(next_run=timezone.now() - timedelta(days=12))
    save(routine, brief="Reworded")

    scheduler()
    scheduler()

    assert [(task.func(), task.args()) for task in OrmQ.objects.all()] == [
        ("jobs.routines.tick", (routine.pk,))
    ]
    for at in (first, routines.next_runs()[routine.pk]):
        assert f"{at.astimezone(ZoneInfo('Asia/Tokyo')):%H:%M}" == "06:30"


@pytest.mark.parametrize(
    "fault",
    [
        *({"cron": cron} for cron in ("", "daily", "61 * * * *", "0 0 30 2 *", "* * * * * *", "*/0 * * * *")),
        {"cron": "@reboot"},
        {"name": " "},
        {"brief": ""},
        {"model": "--help"},
        {"inputs": ["../secret"]},
    ],
)
def test_a_routine_that_could_never_run_is_refused(routine, fault):
    with pytest.raises(Refusal):
        save(routine, **fault)
    assert list(routines.routine_problems(routine)) == list(fault)
    assert Schedule.objects.get().cron == Routine.objects.get().cron == "0 7 * * *"


def test_only_the_owner_changes_routines(routine):
    with pytest.raises(Refusal, match="admin"):
        routines.save_routine(routine=routine, by=BRIDGE)
    with pytest.raises(Refusal, match="admin"):
        routines.delete_routine(routine_id=routine.pk, by=BRIDGE)


def test_a_disabled_routine_runs_only_by_hand(routine):
    save(routine, enabled=False)
    routines.tick(routine.pk)
    assert not Schedule.objects.exists() and not Job.objects.exists()

    routines.run_routine_now(routine_id=routine.pk, by=OWNER)
    with pytest.raises(Refusal, match="has not finished"):
        routines.run_routine_now(routine_id=routine.pk, by=OWNER)


def test_deleting_a_routine_keeps_its_jobs(routine):
    tick(routine)
    routines.delete_routine(routine_id=routine.pk, by=OWNER)
    assert not Schedule.objects.exists() and Job.objects.count() == 1


def test_the_schedule_of_a_deleted_repo_removes_itself(routine):
    routine.repo.delete()
    routines.tick(routine.pk)
    assert not Schedule.objects.exists()


def test_a_tick_that_cannot_be_submitted_is_a_failed_job(routine):
    git(routine.repo.path, "checkout", "-q", "--detach")

    job = tick(routine)

    assert (job.status, job.fail_type, job.unread) == ("failed", "setup", True)
    assert "detached HEAD" in Notification.objects.get().body
    assert read_ledger(by=OWNER).counts.fail_type == {"setup": 1}


def test_only_a_tick_that_needs_the_owner_alerts(routine):
    assert not finish(tick(routine), report="Fine").unread
    assert not Notification.objects.exists()
    finish(tick(routine), failure("timeout", "Too slow"))
    finish(tick(routine), report="Which?", questions=asking("Which?"))
    assert Notification.objects.count() == 2


def test_a_routines_questions_count_toward_the_limit(routine, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        job = finish(tick(routine), report="Two things", questions=asking("Publish?", "Rename?"))

    assert list(job.decisions.values_list("title", "status")) == [
        ("Publish?", "open"),
        ("Rename?", "rejected"),
    ]
    assert "## Rename?" in settings_of(routine.repo).rejected_requests.read_text()
    assert job.events.filter(text__contains="rejected: Rename?").exists()
    assert "- Rename? (rejected) The daily limit" in tick_preamble(tick(routine))
    assert not file_request(job, {"title": "Sign", "why": "The law", "steps": "Sign"}).accepted


def test_ordinary_questions_and_a_ticks_plan_are_not_capped(routine, make_job):
    routine.repo.daily_request_limit = 0
    routine.repo.save()
    ordinary = finish(make_job(routine.repo), questions=asking("One?", "Two?"))
    assert ordinary.decisions.holding().count() == 2
    assert finish(tick(save(routine, plan_first=True)), report="A plan").status == "waiting_decision"


def test_a_tick_is_handed_the_last_report_there_is_and_the_memory(routine, make_job):
    memory = settings_of(routine.repo).memory_file
    first = tick(routine)
    assert "It is empty" in tick_preamble(first)
    finish(first, report="Wrote chapter 1")
    finish(tick(routine), report="Wrote chapter 2")
    finish(tick(routine), failure("timeout", "Too slow"))
    memory.write_text("\ufeff次は第3章")

    handed = tick_preamble(tick(routine))

    assert "Wrote chapter 2" in handed and "chapter 1" not in handed
    assert str(memory) in handed and "<memory>\n次は第3章\n</memory>" in handed
    assert tick_preamble(make_job(routine.repo)) == ""


def test_the_handover_is_bounded(routine):
    tick_preamble(first := tick(routine))
    finish(first, report=f"Start{'x' * 500_000}End")
    settings_of(routine.repo).memory_file.write_text("憶" * 500_000)

    handed = tick_preamble(tick(routine))

    assert len(handed) < 34_000
    assert all(part in handed for part in ("Start", "End", "only its start"))


def test_a_memory_file_swapped_for_a_link_is_not_read(routine, tmp_path):
    routine.repo.memory_file = "memory.md"
    routine.repo.save()
    (tmp_path / "decoy").write_text("decoy text")
    Path(routine.repo.path, "memory.md").symlink_to(tmp_path / "decoy")

    handed = tick_preamble(tick(routine))

    assert "cannot be read" in handed and "decoy text" not in handed
