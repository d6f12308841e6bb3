"""The merge queue in the real service, from REST and from a phone."""

import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
from playwright.sync_api import expect

from ccbridge.demo.model import say
from tests.jobs.admin.test_journey import log_in_by_link
from tests.support.browser import assert_fits_a_phone, browser, open_phone  # noqa: F401
from tests.support.helpers import commit, eventually, git
from tests.support.steps import bash, commit_file

# It waits only where the owner's commit is, and so only on a merge.
CHECK = "if [ -e gate ]; then echo $$ >> $(cat gate).pids; until [ -e $(cat gate) ]; do sleep 0.1; done; fi"


def finished(bridge, repo, *steps):
    return bridge.wait(bridge.submit(repo, bridge.script(*steps, say("Done."))), "done")


def started_check(gate, number):
    pids = gate.with_suffix(".pids")
    eventually(lambda: pids.exists() and len(pids.read_text().split()) >= number)
    return psutil.Process(int(pids.read_text().split()[number - 1]))


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_queue_blocks_nothing_else_and_outlives_a_kill_and_a_restart(bridge, tmp_path):
    checkout, gate = bridge.add_repo("app", check=CHECK), tmp_path / "gate"
    other_checkout = bridge.add_repo("other", check="true")
    first, second = (finished(bridge, "app", commit_file(name)) for name in "ab")
    commit(checkout, {"gate": str(gate)})
    for job in (second, first):
        assert bridge.post(f"/jobs/{job['id']}/merge", expect=202, wait=0.2)["merge_pending"]
    check = started_check(gate, 1)
    assert [each["merge_pending"] for each in bridge.get("/jobs")["items"]] == [True, True]
    assert bridge.job(first)["queued_merge"]["ahead"] == 1

    bridge.post("/repos/app/notes", title="Idea", text="Text")
    other = finished(bridge, "other", commit_file("c"))
    commit(other_checkout, {"d": "d"})
    assert bridge.act(other, "merge")["status"] == "merged"

    check.parent().kill()
    restarted = started_check(gate, 2)
    assert is_gone(check)
    bridge.stop()
    assert is_gone(restarted) and not list(bridge.data.glob("merge-checks/*"))
    bridge.start()
    orphan = started_check(gate, 3)
    bridge.stop(signal.SIGKILL)
    bridge.start()
    started_check(gate, 4)
    assert is_gone(orphan)

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(bridge.post, f"/jobs/{first['id']}/merge", expect=200)
        gate.touch()
        assert (waiting.result()["status"], waiting.result()["merge_pending"]) == ("merged", False)
    merges = git(checkout, "log", "--merges", "--reverse", "--format=%s").splitlines()
    assert [each.partition(":")[0] for each in merges] == [
        f"Merge job {job['id']}" for job in (second, first)
    ]
    assert not list(bridge.data.glob("merge-checks/*"))


def test_the_phone_shows_the_progress_and_one_tap_sends_a_failure_to_the_job(
    shared_bridge,
    open_phone,  # noqa: F811
    tmp_path,
):
    bridge, gate = shared_bridge, tmp_path / "gate"
    checkout = bridge.add_repo("queued", {"lib": "greet\n", "app": ""}, check=f"{CHECK}; sh check.sh")
    commit(
        checkout, {"check.sh": "for name in $(cat app); do grep -q $name lib || { cat lib; exit 1; }; done"}
    )
    job = finished(bridge, "queued", commit_file("app", "greet"))
    # The check prints this, so the model plays the script only if the output reaches it.
    mend = bridge.script(bash("git merge -q --no-edit main"), commit_file("lib", "greet"), say("Mended."))
    base = commit(checkout, {"gate": str(gate), "lib": f"NameError {mend}\n"})
    page = open_phone()
    log_in_by_link(page, bridge)
    page.goto(job["url"])
    page.tap("#merge")
    expect(page.locator("#merge-progress")).to_contain_text("Checking the merge")
    expect(page.locator("#merge")).to_be_disabled()
    assert_fits_a_phone(page)
    page.goto(f"{bridge.url}/admin/")
    expect(page.locator("[data-merge-state=check]")).to_be_visible()
    expect(page.locator(f"a[href$='/job/{job['id']}/change/']")).to_have_count(1)
    page.goto(job["url"])

    gate.touch()
    blocker = page.locator("[data-blocker=check_failed]")
    expect(blocker).to_contain_text("NameError")
    expect(page.locator("#merge")).to_be_enabled()
    assert_fits_a_phone(page)
    assert git(checkout, "rev-parse", "main") == base
    blocker.get_by_role("button").tap()
    eventually(lambda: len(bridge.events(job, "owner")) == 2)
    mended = bridge.wait(job, "done")
    assert mended["report"].endswith("Mended.") and mended["merge_blockers"] == []
    assert bridge.post(f"/jobs/{job['id']}/merge", expect=200, wait=0)["status"] == "merged"
