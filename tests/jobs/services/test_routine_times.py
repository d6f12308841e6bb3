"""Routines under the real scheduler as the clocks change, and schedules that the release stored."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone
from django.utils.module_loading import import_string
from django_q.conf import Conf
from django_q.models import OrmQ, Schedule
from django_q.scheduler import scheduler

from ccbridge.core.actors import OWNER
from jobs.models import Job, Routine
from jobs.services import routines

ZONE = "America/New_York"
AUTUMN, SPRING = datetime(2026, 11, 1, 4, 10, tzinfo=UTC), datetime(2026, 3, 8, 5, 10, tzinfo=UTC)
RELEASED_TICK = "jobs.routines.tick"


class Night:
    """Moves the clock through a night on which it changes."""

    def __init__(self, repo):
        self.repo, self.now, self.readings, self.ticks = repo, AUTUMN, 0, []

    def read(self):
        self.readings += 1
        assert self.readings < 500, "The scheduler is spinning."
        return self.now

    def schedule(self, cron):
        routine = Routine(name="Nightly", repo=self.repo, brief="Carry on", cron=cron)
        return routines.save_routine(routine=routine, by=OWNER)

    def look(self, at):
        self.now, self.readings = at + timedelta(seconds=20), 0
        scheduler()
        self.readings = 0
        for task in OrmQ.objects.all():
            if task.func().endswith(".tick"):
                import_string(task.func())(*task.args())
            task.delete()
        if Job.objects.filter(status="queued").update(status="done", created_at=self.now):
            self.ticks.append(f"{at.astimezone(ZoneInfo(ZONE)):%H:%M}")

    def pass_hours(self, hours):
        start = self.now
        for step in range(hours * 12):
            self.look(start + timedelta(minutes=5 * step))


@pytest.fixture
def night(transactional_db, make_repo, settings, monkeypatch):
    settings.TIME_ZONE = ZONE
    monkeypatch.setattr(Conf, "TIME_ZONE", ZONE)
    night = Night(make_repo())
    monkeypatch.setattr(timezone, "now", night.read)
    return night


@pytest.mark.parametrize(
    ("start", "cron", "expected"),
    [
        (AUTUMN, "30 1 * * *", "01:30"),
        (AUTUMN, "0,30 1 * * *", "01:00 01:30"),
        (AUTUMN, "30 1,2 * * *", "01:30 02:30"),
        (AUTUMN, "@hourly", "01:00 01:00 02:00 03:00"),
        (AUTUMN, "30 0-5 * * *", "00:30 01:30 01:30 02:30"),
        (AUTUMN, "*/15 1 * * *", "01:00 01:15 01:30 01:45 01:00 01:15 01:30 01:45"),
        (SPRING, "30 2 * * *", "03:00"),
        (SPRING, "@hourly", "01:00 03:00 04:00 05:00"),
    ],
)
def test_a_set_time_runs_once_and_an_interval_goes_on(night, start, cron, expected):
    night.now = start
    night.schedule(cron)

    night.pass_hours(4)

    assert night.ticks == expected.split()


@pytest.mark.parametrize(("first_was_missed", "expected"), [(False, ["01:30"]), (True, ["01:45"])])
def test_a_stored_schedule_that_is_due_in_the_repeated_hour_runs_once(night, first_was_missed, expected):
    night.schedule("30 1 * * *")
    Schedule.objects.update(func=RELEASED_TICK)
    if not first_was_missed:
        night.look(AUTUMN + timedelta(minutes=80))
        Schedule.objects.update(next_run=AUTUMN + timedelta(minutes=140))

    night.look(AUTUMN + timedelta(minutes=155))

    assert night.ticks == expected
    assert Schedule.objects.get().next_run == datetime(2026, 11, 2, 6, 30, tzinfo=UTC)


def test_a_schedule_that_the_release_stored_is_shown_replaced_and_removed(night):
    routine = night.schedule("0 7 * * *")
    Schedule.objects.update(func=RELEASED_TICK)
    assert list(routines.next_runs()) == [routine.pk]

    routine.cron = "0 8 * * *"
    routines.save_routine(routine=routine, by=OWNER)
    assert [each.cron for each in Schedule.objects.all()] == ["0 8 * * *"]

    Schedule.objects.update(func=RELEASED_TICK)
    routines.delete_routine(routine_id=routine.pk, by=OWNER)
    assert not Schedule.objects.exists()
