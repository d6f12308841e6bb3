"""The human queue and routines with the real service, scheduler and Claude Code."""

import sys
from subprocess import PIPE, Popen

import pytest

from ccbridge.demo.model import call, say
from tests.support.helpers import eventually, write
from tests.support.steps import bash

pytestmark = pytest.mark.long

# Due at once, and then not for a year.
DUE_ROUTINES = """
from django_q.models import Schedule
from ccbridge.core.actors import OWNER
from jobs.models import Routine
from jobs.services.routines import save_routine
from repos.settings import repo_named
for name, brief in {briefs!r}.items():
    save_routine(routine=Routine(name=name, repo=repo_named(name), brief=brief, cron="0 0 29 2 *"), by=OWNER)
Schedule.objects.update(next_run="2020-01-01T00:00Z")
"""


def ask(key, title):
    arguments = {"why": "Only a person can", "steps": ["Open the letter", "Answer it"], "minutes": 5}
    return call("mcp__ccbridge__request_human", key=key, title=title, **arguments)


def rewrite(path, text):
    return call("Read", file_path=str(path)), call("Write", file_path=str(path), content=text)


def file_two_requests(bridge, queue):
    asking = (ask("sign", "Sign the contract"), ask("sms", "Pass the SMS check"))
    brief = bridge.script(*asking, *rewrite(queue, "## [x] sign: Sign the contract\n"), say("Asked."))

    job = bridge.wait(bridge.submit("shop", brief), "done")

    filed, refused, read, written = bridge.results_of(brief)
    assert "Filed" in filed.text and "daily limit" in refused.text
    assert "## [ ] sign: Sign the contract" in read.text and written.is_error
    assert "## sms: Pass the SMS check" in queue.with_name("human-requests-rejected.md").read_text()
    assert [(d["key"], d["status"]) for d in job["decisions"]] == [("sign", "open"), ("sms", "rejected")]
    assert job["uncommitted"] == []


def test_a_request_ticked_by_hand_reaches_the_next_tick_which_keeps_its_memory_in_any_mode(bridge):
    shop = bridge.add_repo(
        "shop", mode="direct", human_queue="state/human-queue.md", memory_file="state/m.md"
    )
    code = bridge.add_repo("code", memory_file="memory.md")
    bridge.add_repo("news", mode="staged", inputs=["README.md"], sandbox=True)
    memories = {
        "shop": shop / "state/m.md",
        "code": code / "memory.md",
        "news": bridge.data / "repos/news/memory.md",
    }
    queue = shop / "state/human-queue.md"
    file_two_requests(bridge, queue)

    queue.write_text(queue.read_text().replace("[ ]", "[ｘ]") + "Posted on Monday\n")
    eventually(lambda: bridge.get("/decisions", kind="request", status="answered")["count"])

    briefs = {}
    for name, path in memories.items():
        write(path.parent, {path.name: f"Earlier in {name}"})
        briefs[name] = bridge.script(*rewrite(path, f"Later in {name}"), say("Carried on."))
    bridge.command("shell", "-c", DUE_ROUTINES.format(briefs=briefs))
    eventually(lambda: bridge.get("/jobs")["count"] == 4, 150, bridge.logs)

    for name, path in memories.items():
        tick = bridge.wait(bridge.get("/jobs", repo=name)["items"][0], "done")
        assert bridge.requests_of(briefs[name])[0].mentions(f"Earlier in {name}")
        assert path.read_text() == f"Later in {name}", bridge.story(tick)
        assert (tick["title"], tick["uncommitted"], tick["commits"]) == (name, [], [])
    prompt = bridge.requests_of(briefs["shop"])[0]
    assert prompt.mentions("sign: Sign the contract (done). The owner said: Posted on Monday")
    alerts = [title.partition(":")[0] for (title,) in bridge.sql("select title from core_notification")]
    assert alerts == ["A request for you", "Done"]


TEN_TICKS = """
import sys
from ccbridge.core.actors import OWNER
from jobs.models import Routine
from jobs.services.routines import run_routine_now, save_routine
from repos.settings import repo_named
routine = Routine(name={name!r}, repo=repo_named({name!r}), brief={brief!r}, cron="0 0 29 2 *")
save_routine(routine=routine, by=OWNER)
for _line in sys.stdin:
    print(run_routine_now(routine_id=routine.pk, by=OWNER).pk, flush=True)
"""


def test_ten_ticks_ask_one_question_once_and_remember_its_answer(shared_bridge, name):
    bridge, files = shared_bridge, {"state/memory.md": "Count:\n", "state/human-queue.md": "# Queue\n"}
    places = {"human_queue": "state/human-queue.md", "memory_file": "state/memory.md"}
    state = bridge.add_repo(name, files, sandbox=True, **places) / "state"
    report = "Drafted.\n\n## Decisions needed\n1. Which headline?\n   - A. Short (recommended)\n   - B. Long"
    brief = bridge.script(
        bash("sed -i 's/$/ I/' state/memory.md; cat state/human-queue.md"), say(report), say("Noted.")
    )
    command = [
        sys.executable,
        "-m",
        "ccbridge",
        "shell",
        "-v0",
        "-c",
        TEN_TICKS.format(name=name, brief=brief),
    ]
    with Popen(command, cwd=bridge.root, env=bridge.env, stdin=PIPE, stdout=PIPE, text=True) as routine:

        def tick(status):
            print(file=routine.stdin, flush=True)
            return bridge.wait({"id": int(routine.stdout.readline())}, status)

        first, _second = tick("waiting_decision"), tick("done")
        queue = state / "human-queue.md"
        queue.write_text(queue.read_text().replace("[ ]", "[x]") + "B\n")
        assert bridge.wait_until(first, status="done")["report"].endswith("Noted.")
        for _later in range(8):
            seen = len(bridge.requests_of(brief))
            assert tick("done")["commits"] == []
            assert bridge.requests_of(brief)[seen].mentions(
                "Which headline? (answered). The owner said: B. Long"
            )

    [question] = bridge.get("/decisions", repo=name)["items"]
    assert (question["kind"], question["answer"]) == ("question", "B. Long")
    assert "## [x] q-" in bridge.results_of(brief)[-1].text
    assert (state / "memory.md").read_text() == "Count:" + " I" * 10 + "\n"
