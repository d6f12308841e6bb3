"""What a job shows of itself while it works: its checklist and its model."""

import requests

from ccbridge.demo.model import call, say
from tests.support.helpers import eventually
from tests.support.steps import Held


def todos(*statuses):
    items = [
        {"content": f"Mix part {number}", "activeForm": f"Mixing <part> {number}", "status": status}
        for number, status in enumerate(statuses, 1)
    ]
    return call("TodoWrite", todos=items)


def test_the_checklist_and_the_model_show_while_the_job_works(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name)
    subagent = bridge.script(todos("in_progress"), say("Looked."))
    held = Held(todos("completed", "completed", "completed"))
    script = bridge.script(
        todos("completed", "in_progress", "pending"),
        todos("nearly"),
        call("Agent", description="Look", prompt=subagent, model="haiku"),
        held,
        say("Mixed."),
    )
    job = bridge.submit(name, script, model="sonnet")
    assert job["checklist"] == []
    eventually(held.asked.is_set, 150, lambda: bridge.story(job))

    first = bridge.requests_of(script)[0].body
    assert "TodoWrite" in [tool["name"] for tool in first["tools"]]
    job = bridge.job(job)
    assert job["checklist"] == [
        {"text": "Mix part 1", "status": "completed"},
        {"text": "Mix part 2", "status": "in_progress"},
        {"text": "Mix part 3", "status": "pending"},
    ]
    assert job["progress"] == "2 of 3: Mixing <part> 2"
    assert (job["model"], job["model_used"]) == ("sonnet", first["model"])
    with requests.Session() as browser:
        browser.trust_env = False
        browser.cookies["sessionid"] = bridge.log_in()
        for path in ("/admin/", f"/admin/jobs/job/{job['id']}/change/"):
            page = browser.get(bridge.url + path).text
            assert "2 of 3: Mixing &lt;part&gt; 2" in page
            assert "Sonnet " in page

    held.released.set()
    assert bridge.wait(job, "done")["progress"] == "3 of 3 done"
    bridge.reply(job, bridge.script(say("Nothing to plan.")))
    assert bridge.wait(job, "done")["checklist"] == []
