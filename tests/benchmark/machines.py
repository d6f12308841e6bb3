"""Two machines on one PostgreSQL, each in a mount namespace."""

import time
from contextlib import contextmanager
from statistics import median

import psutil
import psycopg

from ccbridge.demo.model import say
from tests.benchmark.footprint import artifact_of_a_gigabyte, download
from tests.benchmark.latency import race, settle, whole_job
from tests.benchmark.rows import row, time_ratio
from tests.support.helpers import eventually
from tests.support.machines import machines
from tests.support.postgres import restartable_postgres
from tests.support.steps import Held, bash

LOAD_SECONDS = 20
CALLS = 100
_COUNTS = """
    select (select sum(calls) from pg_stat_statements)::int,
           (select count(*) - 1 from pg_stat_activity where backend_type = 'client backend')
"""


@contextmanager
def _pair(new_bridge):
    folder = new_bridge.new_folder()
    with (
        restartable_postgres("-c shared_preload_libraries=pg_stat_statements") as postgres,
        machines(folder, new_bridge.code, postgres.url, ["laptop", "studio"]) as (laptop, studio),
    ):
        yield postgres, laptop, studio


def two_machines(new_bridge, rounds):
    with _pair(new_bridge) as (postgres, laptop, studio):
        studio.add_repo("app")
        pairs = race(studio, rounds, [say("Yes.")], whole_job(laptop), whole_job(studio))
        yield time_ratio("Submit on another machine → first model request", pairs, "on its own", 1.2)
        yield from _streaming(laptop, studio, rounds)
        laptop.stop()
        yield from _load(postgres, studio)


def _streaming(laptop, studio, rounds):
    path, token = artifact_of_a_gigabyte(studio)[1], f"Authorization: Bearer {studio.token}"
    [web] = laptop.processes("uvicorn")
    memory = [web.memory_info().rss]
    settle()
    speeds = [
        (
            download(laptop.url + path, "-H", token, watch=lambda: memory.append(web.memory_info().rss))[0],
            download(studio.url + path, "-H", token)[0],
        )
        for _ in range(rounds)
    ]
    relayed, direct = map(median, zip(*speeds, strict=True))
    figures = f"{relayed:,.0f} MB/s", f"{direct:,.0f} MB/s, from its own", f"{relayed / direct:.2f}×"
    yield row("1 GB artifact through another machine", *figures, "≥ 0.5×", relayed >= direct / 2)
    added = (max(memory) - memory[0]) / 1e6
    yield row("Memory added by relaying it", f"{added:.0f} MB", "", "", "< 30 MB", added < 30)


def _load(postgres, studio):
    """What one machine asks of PostgreSQL, from which docs/machines.md works out how many it carries."""
    for job in studio.get("/jobs")["items"]:
        studio.act(job, "close")
        eventually(lambda job=job: not studio.runner_of(job))
    with psycopg.connect(postgres.url, autocommit=True) as database:
        database.execute("create extension pg_stat_statements")

        def counts():
            return (*database.execute(_COUNTS).fetchone(), _cpu_seconds(postgres))

        def rates():
            before = counts()
            time.sleep(LOAD_SECONDS)
            queries, connections, cpu = counts()
            return (queries - before[0]) / LOAD_SECONDS, connections, (cpu - before[2]) / LOAD_SECONDS * 100

        idle = rates()
        first, last = Held(bash("echo 0")), Held(say("Done."))
        job = studio.submit("app", studio.script(first, *(bash(f"echo {n}") for n in range(1, CALLS)), last))
        assert first.asked.wait(60)
        running, before = rates(), counts()
        first.released.set()
        assert last.asked.wait(60)
        after = counts()
        last.released.set()
        studio.wait(job, "done")
    shown = "{:.1f} queries/s, {} connections, {:.2f}% of a core"
    more = (with_job - without for with_job, without in zip(running, idle, strict=True))
    yield f"| PostgreSQL's load from an idle machine | {shown.format(*idle)} | | | | |"
    yield f"| More for each running job | {shown.format(*more)} | | | | |"
    each = (
        f"{(after[0] - before[0]) / CALLS:.0f} queries, {(after[2] - before[2]) / CALLS * 1000:.1f} ms of CPU"
    )
    yield f"| More for each tool call | {each} | | | | |"


def _cpu_seconds(postgres):
    server = psutil.Process(postgres.pid)
    return sum(sum(each.cpu_times()[:4]) for each in (server, *server.children()))
