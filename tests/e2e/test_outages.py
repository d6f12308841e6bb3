"""The machine sleeps, a runner dies with time used up, and PostgreSQL restarts."""

import threading
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from ccbridge.demo.model import say
from tests.support.helpers import eventually
from tests.support.postgres import restartable_postgres
from tests.support.steps import WAITING, Held, commit_file, wait_for_file

pytestmark = pytest.mark.long

DUE_ROUTINE = """
from ccbridge.core.actors import OWNER
from django_q.models import Schedule
from jobs.models import Routine
from jobs.services.routines import save_routine
from repos.models import Repo
save_routine(routine=Routine(name="Yearly", repo=Repo.objects.get(), brief="Tick.", cron="@yearly"), by=OWNER)
Schedule.objects.update(next_run="2020-01-01T00:00Z")
"""


def starts(go):
    log = Path(f"{go}.log")
    return len(log.read_text().split()) if log.exists() else 0


def stay_so_for(seconds):
    """The time that passes is the situation, not a wait for something."""
    threading.Event().wait(seconds)


def test_sleep_is_neither_wall_clock_nor_silence(make_bridge):
    bridge = make_bridge(env={"CCBRIDGE_SILENCE_MINUTES": "0.4"})
    bridge.add_repo("app", wall_clock_minutes=1)
    thinking = Held(say("Awake."))
    job = bridge.submit("app", bridge.script(thinking))
    assert thinking.asked.wait(150)
    runner, cluster = bridge.runner_of(job), set(bridge.processes_of("cluster"))

    asleep = bridge.processes()
    for process in asleep:
        with suppress(psutil.NoSuchProcess):
            process.suspend()
    stay_so_for(62)
    for process in asleep:
        with suppress(psutil.NoSuchProcess):
            process.resume()
    stay_so_for(3)
    thinking.released.set()

    assert bridge.wait(job, "done")["report"] == "Awake."
    assert not [event for event in bridge.events(job, "notice") if "interrupted" in event["text"]]
    assert bridge.runner_of(job) == runner
    assert cluster & set(bridge.processes_of("cluster"))


def test_a_killed_runner_leaves_its_time_to_the_next(bridge, tmp_path):
    go = tmp_path / "go"
    bridge.add_repo("app", **WAITING)
    job = bridge.submit("app", bridge.script(wait_for_file(go), wait_for_file(go), say("Rendered.")))

    def seconds_left():
        return bridge.sql("select seconds_left from jobs_run")[0][0]

    eventually(lambda: starts(go) and seconds_left() < 90 * 60 - 8, 150)
    bridge.stop()
    bridge.runner_of(job).kill()
    before = seconds_left()
    bridge.start()

    assert eventually(lambda: seconds_left() != before and seconds_left(), 150) < before
    go.touch()
    bridge.wait(job, "done")


@pytest.fixture
def postgres():
    with restartable_postgres() as server:
        yield server


def test_everything_goes_on_after_postgresql_restarts(postgres, make_bridge, tmp_path):
    bridge, go = make_bridge(env={"CCBRIDGE_DATABASE_URL": postgres.url}), tmp_path / "go"
    bridge.add_repo("app", **WAITING)
    resting = bridge.wait(bridge.submit("app", bridge.script(say("First."))), "done")
    working = bridge.submit("app", bridge.script(wait_for_file(go), commit_file("a.txt"), say("Rendered.")))
    eventually(lambda: starts(go), 150)
    runners = [bridge.runner_of(job) for job in (resting, working)]

    postgres.stop("fast")
    postgres.start()
    postgres.stop("immediate")
    go.touch()
    stay_so_for(5)
    postgres.start()

    assert len(bridge.wait(working, "done")["commits"]) == 1
    assert starts(go) == 1
    kinds = [event["kind"] for event in bridge.events(working)]
    assert kinds[kinds.index("tool_call") :] == [*["tool_call", "tool_result"] * 2, "agent", "status"]
    assert bridge.wait(bridge.reply(resting, bridge.script(say("Second."))), "done")["report"] == "Second."
    assert [bridge.runner_of(job) for job in (resting, working)] == runners
    beat = bridge.data / "run/sweep.beat"
    beat.unlink()
    eventually(beat.exists)
    bridge.command("shell", "-c", DUE_ROUTINE)
    eventually(lambda: bridge.get("/jobs")["items"][0]["title"] == "Yearly", 150, bridge.logs)
    bridge.wait(bridge.get("/jobs")["items"][0], "done")

    postgres.stop()
    bridge.stop()
    eventually(lambda: not bridge.processes(), 150, bridge.logs)
