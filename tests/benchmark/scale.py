"""Much data, and many at once."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from ccbridge.demo.model import say
from tests.benchmark.rows import row, time_ratio
from tests.support.bridge import PROJECT
from tests.support.steps import bash

PAGES = {
    "Job page at 100,000 events": "/admin/jobs/job/1/change/",
    "Event tail at 100,000 events": "/api/v1/jobs/1/events?tail=50",
    "Inbox at 10,000 jobs": "/admin/",
    "Job list page at 10,000 jobs": "/admin/jobs/job/",
    "`GET /jobs` at 10,000 jobs": "/api/v1/jobs",
    "Search page at 10,000 jobs": "/admin/jobs/job/?q=Report+chorus",
    "`GET /jobs?q=` with a word that all 10,000 have": "/api/v1/jobs?q=report",
    "`GET /jobs?q=` at 10,000 jobs": "/api/v1/jobs?q=Report+chorus",
}
CROWD, CALLS = 10, 20


def fill(bridge, jobs, events):
    """Returns each page's number of queries."""
    bridge.add_repo("app")
    bridge.act(bridge.wait(bridge.submit("app", "Hello."), "done"), "close")
    arguments = ", ".join(map(repr, (jobs, events, list(PAGES.values()), bridge.token)))
    program = f"import sys; sys.path.append({str(PROJECT)!r})\n"
    program += f"from tests.benchmark.filling import fill; fill({arguments})"
    return json.loads(bridge.command("shell", "-v0", "-c", program).stdout)


def size(new_bridge, rounds):
    with new_bridge() as large, new_bridge() as small:
        queries = fill(large, 10_000, 100_000), fill(small, 100, 100)
        sessions = {bridge: {"sessionid": bridge.log_in()} for bridge in (large, small)}

        def load(bridge, path):
            began = time.monotonic()
            assert (
                bridge.request("GET", path, cookies=sessions[bridge], allow_redirects=False).status_code
                == 200
            )
            return time.monotonic() - began

        for measure, path in PAGES.items():
            yield time_ratio(
                measure, [(load(large, path), load(small, path)) for _ in range(5 * rounds)], "at 100", 1.5
            )
    counts = [", ".join(map(str, each)) for each in queries]
    same = queries[0] == queries[1]
    yield row(
        "Queries of those eight",
        counts[0],
        f"{counts[1]}, at 100",
        "same" if same else "differ",
        "same",
        same,
    )


def crowd(new_bridge, rounds):
    with new_bridge(CCBRIDGE_MAX_RUNNING=str(CROWD)) as bridge:
        bridge.add_repo("app")
        everyone = threading.Barrier(CROWD)

        def once_all_are_running(request):
            everyone.wait(240)
            return bash("echo 0")

        script = bridge.script(
            once_all_are_running, *(bash(f"echo {n}") for n in range(1, CALLS)), say("Done.")
        )

        def follow(_):
            job, seen, errors = bridge.submit("app", script), [], 0
            while not seen or seen[-1]["text"] not in ("done", "failed"):
                after = seen[-1]["seq"] if seen else 0
                response = bridge.request("GET", f"/api/v1/jobs/{job['id']}/events", params={"after": after})
                seen += response.json()["items"] if response.ok else []
                errors += not response.ok
                time.sleep(0.1)
            results = {event["text"] for event in seen if event["kind"] == "tool_result"}
            return errors, CALLS - len(results) + seen[-1]["seq"] - len(seen)

        with ThreadPoolExecutor(CROWD) as pool:
            errors, lost = map(sum, zip(*pool.map(follow, range(CROWD)), strict=True))
        errors += sum(log.read_text().count("database is locked") for log in bridge.root.rglob("*.log"))
    found = f"{errors} errors, {lost} lost events"
    yield row(
        "10 jobs at once, 10 pollers, SQLite",
        f"{CROWD * CALLS} tool calls",
        "",
        found,
        "none",
        not errors + lost,
    )
