"""Commands that the real Claude Code runs in the background."""

import re
import sys
from pathlib import Path

import pytest

from ccbridge.demo.model import call, say
from tests.support.bridge import free_port
from tests.support.helpers import eventually
from tests.support.steps import WAITING, Held, bash

SERVER = {"serve.sh": f"exec {Path(sys.executable).resolve()} -m http.server -b 127.0.0.1 $1\n"}


def background(command):
    return bash(command, run_in_background=True)


def wait_for_notice(bridge, job, words):
    eventually(
        lambda: any(words in each["text"] for each in bridge.events(job, "notice")),
        150,
        lambda: bridge.story(job),
    )


def test_a_render_keeps_the_job_running_and_its_files_are_not_surely_the_jobs(shared_bridge, name, tmp_path):
    bridge, go = shared_bridge, tmp_path / "go"
    files = {**WAITING["files"], "render.sh": 'sh wait.sh "$1" && echo mixed > mix.txt\n'}
    bridge.add_repo(name, files, mode="direct", allow=["sh render.sh"])

    def read_output(request):
        told = list(request.tool_results().values())[-1].text
        return call("Read", file_path=re.search(r"/\S+\.output", told)[0])

    script = bridge.script(
        background("git push"),
        background(f"sh render.sh {go}"),
        say("Rendering."),
        read_output,
        say("Rendered."),
    )
    job = bridge.submit(name, script)
    wait_for_notice(bridge, job, "Waiting for background")

    now = bridge.job(job)
    assert now["status"] == "running"
    assert [each["text"] for each in now["background_commands"]] == [f"sh render.sh {go}"]
    page = bridge.request(
        "GET", f"/admin/jobs/job/{job['id']}/change/", cookies={"sessionid": bridge.log_in()}
    )
    assert 'id="background-commands"' in page.text
    go.touch()

    job = bridge.wait(job, "done")
    assert "Rendered." in job["report"]
    assert "waited" in bridge.results_of(script)[2].text
    assert [each["command"] for each in job["denials"]] == ["git push"]
    assert (job["uncommitted"], job["background_commands"]) == ([], [])
    assert [each["path"] for each in bridge.get(f"/jobs/{job['id']}/files", all=True)["items"]] == ["mix.txt"]


@pytest.mark.parametrize("sandbox", [False, True])
def test_a_server_ends_with_the_run_and_the_checks_still_apply(shared_bridge, name, sandbox):
    bridge, port = shared_bridge, free_port()
    name = f"{name[:50]}-{sandbox}"
    bridge.add_repo(name, SERVER, allow=["sh serve.sh"], sandbox=sandbox, sandbox_read=[sys.base_prefix])
    script = bridge.script(
        background(f"sh serve.sh {port}"),
        bash("echo new > new.txt"),
        say("It serves."),
        bash("git add new.txt && git commit -qm New"),
        say("Committed."),
    )

    job = bridge.wait(bridge.submit(name, script), "done")

    assert "It serves." in job["report"]
    assert any("Stopped in the background" in each["text"] for each in bridge.events(job, "notice"))
    assert (len(job["commits"]), job["uncommitted"]) == (1, [])
    assert bridge.processes("http.server", str(port)) == []
    assert bridge.wait(bridge.reply(job, bridge.script(say("Again."))), "done")["report"] == "Again."


def test_time_limits_and_a_cancel_end_commands_and_a_subagent_stays_in_front(shared_bridge, name, tmp_path):
    bridge = shared_bridge
    bridge.add_repo(name, **WAITING, bash_max_minutes=0.05)
    held, subagent = Held(say("Never.")), bridge.script(say("Looked."))
    script = bridge.script(
        call("Agent", description="Look", prompt=subagent, subagent_type="general-purpose"),
        bash(f"sh wait.sh {tmp_path}/front"),
        background(f"sh wait.sh {tmp_path}/endless"),
        say("Started."),
        background(f"sh wait.sh {tmp_path}/last"),
        held,
    )
    job = bridge.submit(name, script)
    assert held.asked.wait(150), bridge.story(job)

    looked, timed_out, *_ = bridge.results_of(script)
    assert "Looked." in looked.text
    assert "timed out" in timed_out.text
    assert bridge.requests_of(script)[-1].mentions("background commands timed out")
    assert bridge.processes(f"{tmp_path}/front") == bridge.processes(f"{tmp_path}/endless") == []
    eventually(lambda: bridge.processes(f"{tmp_path}/last"))
    bridge.wait(bridge.act(job, "cancel"), "cancelled")
    held.released.set()
    assert bridge.processes(f"{tmp_path}/last") == []
    assert bridge.wait(bridge.reply(job, bridge.script(say("Again."))), "done")["report"] == "Again."


def test_a_permission_asked_beside_a_background_command_is_taken_up(shared_bridge, name, tmp_path):
    bridge = shared_bridge
    bridge.add_repo(
        name, {**WAITING["files"], "mix.sh": "echo mixed\n"}, allow=WAITING["allow"], unlisted="ask"
    )
    script = bridge.script(background(f"sh wait.sh {tmp_path}/never"), bash("sh mix.sh"), say("Mixed."))
    job = bridge.wait(bridge.submit(name, script), "waiting_decision")
    assert bridge.processes(f"{tmp_path}/never") == []

    bridge.post(f"/decisions/{job['decisions'][0]['id']}/answer", text="yes")

    assert "Mixed." in bridge.wait(job, "done")["report"]
    assert bridge.results_of(script)[-1].text.startswith("mixed")


def test_a_permission_that_ends_the_run_says_what_it_stopped(shared_bridge, name, tmp_path):
    bridge, command = shared_bridge, f"sh wait.sh {tmp_path / 'never'}"
    bridge.add_repo(name, unlisted="ask", **WAITING)

    job = bridge.submit(name, bridge.script(background(command), bash("frobnicate"), say("Done.")))

    bridge.wait(job, "waiting_decision")
    assert f"Stopped in the background: {command}" in [each["text"] for each in bridge.events(job, "notice")]
    assert bridge.processes(command) == []
