import time

from ccbridge.core.actors import OWNER
from jobs.services import machines, plan_usage


def test_the_inbox_shows_the_latest_of_each_window_until_its_reset(owner, make_repo):
    make_repo()
    assert "Plan usage" not in owner.get("/admin/").text
    soon, past = time.time() + 600, time.time() - 1
    for used in (0.5, 0.62):
        windows = {"five_hour": (used, soon), "seven_day": (0.9, past), "new_kind": (0.1, soon)}
        named = {name: {"utilization": share, "resetsAt": at} for name, (share, at) in windows.items()}
        plan_usage.record({"status": "allowed", "rateLimitType": "five_hour", "unifiedWindows": named})
    plan_usage.record({"status": "allowed", "rateLimitType": "five_hour", "resetsAt": soon})
    plan_usage.record({"status": "rejected", "rateLimitType": "seven_day_opus", "resetsAt": 10**30})

    assert list(map(str, plan_usage.current())) == ["62% of 5 hours", "100% of the Opus limit"]
    assert machines.list_machines(by=OWNER)[0].plan_usage == plan_usage.current()
    page = owner.get("/admin/").text
    assert "62% of 5 hours, resets <time" in page
    assert "100% of the Opus limit</p>" in page
