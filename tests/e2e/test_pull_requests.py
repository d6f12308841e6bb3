"""The whole flow on each forge: a real service, Claude Code and a phone, against a protected branch."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from mcp.client.oauth import BearerAuth
from playwright.sync_api import expect

from ccbridge.demo.model import say
from tests.ccbridge.web.api.helpers import open_chat
from tests.support.bridge import PATIENCE_SECONDS
from tests.support.browser import assert_fits_a_phone, browser, open_phone  # noqa: F401
from tests.support.helpers import eventually
from tests.support.steps import bash, commit_file

pytestmark = pytest.mark.long


@pytest.mark.timeout(600)
def test_a_job_lands_through_review(forge, make_bridge, open_phone):  # noqa: F811
    bridge = make_bridge(env={"CCBRIDGE_FORGE_TOKEN": forge.token})
    forge.connect(bridge.add_repo("app", land="pull_request", forge=forge.kind, allow=["env"], check="true"))
    forge.colleague_pushes({"theirs.txt": "x"})
    brief = bridge.script(bash("env"), commit_file("a.txt"), say("Added a."))
    job = bridge.wait(bridge.submit("app", brief, title="Add a"), "done")
    after = bridge.submit("app", bridge.script(commit_file("b.txt"), say("Added b.")), depends_on=[job["id"]])
    assert (job["pull_request"], Path(job["workspace"], "theirs.txt").exists()) == (None, True)

    page = open_phone()
    page.context.add_cookies([{"name": "sessionid", "value": bridge.log_in(), "url": bridge.url}])
    page.goto(job["url"])
    page.click("#open-pull-request")
    expect(page.locator("[data-pull-request=open]")).to_be_visible()
    pull = bridge.job(job)["pull_request"]
    assert [(each["number"], each["body"]) for each in forge.pulls()] == [(pull["number"], "Added a.")]

    fix = bridge.script(commit_file("a.txt", "better"), say("Reworded it."))
    forge.post_status(job["head"], "failure", text="2 tests failed", url=f"{bridge.url}/healthz")
    forge.request_changes(pull["number"], "Not yet <b>ready</b>", "a.txt", f"Reword this. {fix}")
    assert bridge.act(job, "merge", expect=409)["code"] == "forge_refused"
    expect(page.locator("[data-feedback]")).to_have_count(3)
    expect(page.locator("[data-feedback=changes_requested]")).to_contain_text("<b>ready</b>")
    assert_fits_a_phone(page)
    page.goto(f"{bridge.url}/admin/")
    assert_fits_a_phone(page)
    page.click("[data-send-feedback]")
    eventually(lambda: forge.tip(job["branch"]) != job["head"], PATIENCE_SECONDS, lambda: bridge.story(job))
    fixed = bridge.wait(job, "done")
    assert (forge.tip(job["branch"]), fixed["session_id"]) == (fixed["head"], job["session_id"])

    forge.colleague_pushes({"moved.txt": "x"})
    forge.post_status(fixed["head"], "success")
    forge.approve(pull["number"])
    assert bridge.act(job, "merge", expect_head=job["head"], expect=409)["code"] == "head_changed"
    page.goto(job["url"])
    page.click("#merge")
    expect(page.locator("[data-pull-request=merged]")).to_be_visible()
    assert "The check passed on the merge" in bridge.story(job)
    after = bridge.wait(after, "done")
    assert Path(after["workspace"], "a.txt").read_text() == "text\nbetter\n"

    with ThreadPoolExecutor() as pool:
        (number,) = set(
            pool.map(lambda _tap: bridge.act(after, "pull-request")["pull_request"]["number"], "123")
        )
    forge.post_status(after["head"], "success")
    with open_chat(bridge.url, BearerAuth(bridge.token)) as chat:
        shown = chat("open_pull_request", job_id=after["id"])["pull_request"]
    assert (shown["number"], shown["checks"][0]["state"]) == (number, "success")
    forge.merge(number, "squash")
    bridge.wait_until(after, status="merged")
    assert "CCBRIDGE_HOME" in str(bridge.results_of(brief))
    assert forge.token not in f"{bridge.results_of(brief)} {bridge.story(job)} {page.content()}"
