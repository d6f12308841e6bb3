"""The one cluster starts every job, and `serve` keeps it alive and takes it down."""

import sqlite3
from contextlib import closing

import pytest

from ccbridge.demo.model import say
from tests.support.commands import Installation
from tests.support.helpers import eventually, git, write
from tests.support.steps import WAITING, commit_file, wait_for_file

STUCK = "CREATE TRIGGER stuck BEFORE UPDATE ON django_q_ormq BEGIN SELECT RAISE(IGNORE); END"
LOSSY = """CREATE TRIGGER lossy AFTER INSERT ON django_q_ormq
    BEGIN DELETE FROM django_q_ormq WHERE id = NEW.id; END"""


def execute(bridge, statement):
    with closing(sqlite3.connect(bridge.data / "db.sqlite3", timeout=60, isolation_level=None)) as database:
        database.execute(statement)


def wait_for_sweeps(bridge, count):
    beat, seen = bridge.data / "run/sweep.beat", set()
    eventually(lambda: seen.add(beat.stat().st_mtime_ns) or len(seen) > count)


def test_no_job_starts_or_resumes_while_the_cluster_can_take_no_task(bridge, tmp_path):
    go = tmp_path / "go"
    bridge.add_repo("app", **WAITING)
    crashed = bridge.submit("app", bridge.script(wait_for_file(go), say("Resumed.")))
    eventually(tmp_path.joinpath("go.log").exists, 150)
    requests = len(bridge.model.requests)

    execute(bridge, STUCK)
    bridge.runner_of(crashed).kill()
    new = bridge.submit("app", bridge.script(say("Started.")))
    wait_for_sweeps(bridge, 5)

    assert bridge.job(new)["status"] == "queued"
    assert (bridge.processes_of("runners"), len(bridge.model.requests)) == ([], requests)
    execute(bridge, "DROP TRIGGER stuck")
    go.touch()
    assert [bridge.wait(job, "done")["report"] for job in (crashed, new)] == ["Resumed.", "Started."]


def test_the_sweep_enqueues_a_lost_task_again(bridge):
    bridge.add_repo("app")
    execute(bridge, LOSSY)
    job = bridge.submit("app", bridge.script(say("Started.")))
    wait_for_sweeps(bridge, 2)
    assert bridge.job(job)["status"] == "queued"

    execute(bridge, "DROP TRIGGER lossy")

    bridge.wait(job, "done")


def test_a_slow_push_delays_no_start_or_alert_and_ends_with_the_service(make_bridge, receiver, tmp_path):
    bridge = make_bridge(env={"CCBRIDGE_NOTIFY": f"json://{receiver.address}/phone"})
    for name in ("app", "lib"):
        checkout = bridge.add_repo(name, auto_push=True)
        git(tmp_path, "init", "-q", "--bare", f"{name}.git")
        git(checkout, "remote", "add", "origin", tmp_path / f"{name}.git")
        write(checkout, {".git/hooks/pre-push": "#!/bin/sh\nexec sleep 7781\n"})
        (checkout / ".git/hooks/pre-push").chmod(0o755)
        bridge.act(
            bridge.wait(bridge.submit(name, bridge.script(commit_file("a"), say("A."))), "done"), "merge"
        )
    eventually(lambda: bridge.processes("sleep 7781"))

    job = bridge.wait(bridge.submit("app", bridge.script(say("Not delayed."))), "done")

    eventually(lambda: any("Not delayed." in alert["message"] for alert in receiver.received))
    assert bridge.processes("sleep 7781")
    assert bridge.runner_of(job)
    assert bridge.stop() == 0
    assert bridge.processes() == []


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_no_resource_tracker_starts_whatever_the_platforms_start_method(method, tmp_path):
    script = (
        f"import multiprocessing as mp, django, psutil; mp.set_start_method({method!r}); django.setup();"
        " import django_q.cluster; print(psutil.Process().children())"
    )
    installation = Installation(tmp_path, DJANGO_SETTINGS_MODULE="ccbridge.settings.workers")

    assert installation.python("-c", script).stdout == "[]\n"


def test_dead_and_stuck_children_are_replaced(bridge):
    def freeze(processes):
        for worker in (each for each in processes if not each.children()):
            worker.suspend()

    def kill(processes):
        next(each for each in processes if each.ppid() == bridge.process.pid).kill()

    def kill_worker(processes):
        max(processes, key=lambda each: (each.create_time(), each.pid)).kill()

    of_cluster = [("cluster", harm) for harm in (freeze, kill, kill_worker)]
    for part, harm in (("web", kill), ("sweep", kill), *of_cluster):
        before = bridge.processes_of(part)

        harm(before)

        def replaced(part=part, before=before):
            return len(now := bridge.processes_of(part)) == len(before) and not set(now) & set(before)

        eventually(replaced, 150, bridge.logs)
        eventually(bridge.is_healthy)
    assert (bridge.root / "serve.log").read_text().count("does not respond") == 1  # Only the frozen one.
    bridge.add_repo("app")
    bridge.wait(bridge.submit("app", "Still there?"), "done")


def test_the_cluster_notices_a_merge_by_hand_and_starts_what_waited_for_it(shared_bridge):
    bridge = shared_bridge
    checkout = bridge.add_repo("merged-by-hand")
    first = bridge.wait(bridge.submit(checkout.name, bridge.script(commit_file("a"), say("A."))), "done")
    second = bridge.submit(checkout.name, bridge.script(say("B.")), depends_on=[first["id"]])
    bridge.wait_until(second, waiting_on="dependency")

    git(checkout, "merge", "-q", first["branch"])

    bridge.wait(second, "done")
