"""Stages that feed each other, with the real service and Claude Code."""

import json

from ccbridge.demo.model import say
from tests.support.steps import bash, commit_file


def test_each_stage_feeds_the_next_and_the_ledger_says_what_failed(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name, {"articles/a.md": "Otters\n"}, sandbox=True, check="echo 2 failed; false")
    collecting = bridge.script(bash("cp in/articles/a.md out/all.md"), say("Collected one article."))
    collect = bridge.submit(name, collecting, staged=True, inputs=["artcles/*.md"])
    result = {"status": "partial", "fail_type": "thin", "reason": "Only one", "skipped": ["a.md"]}
    handed = f"in/jobs/{collect['id']}/all.md"
    picking = bridge.script(
        bash(f"cat manifest.json {handed}"),
        bash(f"echo spoiled > {handed}"),
        bash(f"echo '{json.dumps(result)}' > out/result.json"),
        say("Picked the otters."),
    )
    pick = bridge.submit(name, picking, staged=True, depends_on=[collect["id"]])
    writing = bridge.script(commit_file("digest.md"), *[say("Written.")] * 3)
    write = bridge.submit(name, writing, depends_on=[pick["id"]])

    assert bridge.wait(collect, "failed")["fail_type"] == "missing_inputs"
    assert bridge.act(collect, "reply", inputs=["articles/*.md"])["inputs"] == ["articles/*.md"]
    bridge.wait(write, "done")

    read, spoiled, _written = bridge.results_of(picking)
    assert f'"path": "{handed}"' in read.text and "Otters" in read.text and spoiled.is_error
    assert bridge.requests_of(picking)[0].mentions("Collected one article.")
    prompt = bridge.requests_of(writing)[0]
    assert prompt.mentions("Picked the otters.") and not prompt.mentions("Collected one article.")

    bridge.reply(write, "Look at this too", inputs=["notes.md"])
    assert bridge.wait(write, "failed")["fail_type"] == "missing_inputs"
    ledger = bridge.get("/ledger", repo=name)
    assert [entry["result"] for entry in ledger["items"]] == [None, result, None]
    assert ledger["failed_checks"] == 1
    [check] = bridge.get("/ledger", repo=name, fail_type="check_failed")["items"]
    assert check["job"] == write["id"] and "2 failed" in check["reason"]
