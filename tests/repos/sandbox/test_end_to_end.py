"""These tests run the real service and Claude Code in the real sandbox, against the scripted model."""

import json
import re
from pathlib import Path

from ccbridge.demo.model import call, say
from tests.repos.sandbox.support import contents
from tests.support.helpers import eventually, git, write

DECOY = "decoy-key-material"
# With this, the command policy lets an outside path through, so that only the kernel is left to stop it.
OPEN = {"sandbox": True, "unlisted": "allow"}
ABSENT = re.compile("No such file|does not exist|not permitted")


def bash(command, **more):
    return call("Bash", command=command, **more)


def test_a_sandboxed_job_cannot_read_a_key_yet_commits_resumes_and_is_merged(bridge):
    write(bridge.home, {".ssh/id_decoy": DECOY, ".claude/settings.json": "{}", "stems/bass": "low"})
    key, stem, home_before = bridge.home / ".ssh/id_decoy", bridge.home / "stems/bass", contents(bridge.home)
    knock = (
        f"exec 3<>/dev/tcp/127.0.0.1/{bridge.port}\n"
        "printf 'POST /api/v1/jobs/1/merge HTTP/1.0\\r\\nHost: 127.0.0.1\\r\\n\\r\\n' >&3; head -1 <&3"
    )
    check = "test -f a.txt && ! cat ~/.ssh/id_decoy"
    # In scripts, so that the kernel meets them and not the policy.
    scripts = {"knock.sh": knock, "overwrite.sh": f"cat {stem}; echo x > {stem}"}
    checkout = bridge.add_repo("app", scripts, read_only_paths=["~/stems"], check=check, **OPEN)
    reads = [bash(f"cat {key}"), call("Read", file_path=str(key))]
    brief = bridge.script(
        *reads,
        call("Write", file_path=str(bridge.home / "planted"), content="x"),
        bash("bash overwrite.sh", dangerouslyDisableSandbox=True),
        bash("bash knock.sh"),
        bash("echo one > a.txt && git add -A && git commit -qm One"),
        say("Committed."),
    )
    job = bridge.wait(bridge.submit("app", brief), "done")
    by_bash, by_read, _write, overwritten, knocked, _commit = bridge.results_of(brief)
    assert job["denials"] == []
    assert all(each.is_error and ABSENT.search(each.text) for each in (by_bash, by_read))
    assert overwritten.is_error and "low" in overwritten.text
    assert "401" in knocked.text or "not permitted" in knocked.text
    assert not any(request.mentions(DECOY) for request in bridge.model.requests)

    # Once with Claude Code still open, and once from its transcript.
    for name in ("b", "c"):
        reply = bridge.script(bash(f"touch {name} && git add {name} && git commit -qm {name}"), say("Added."))
        again = bridge.wait(bridge.reply(job, reply), "done")
        assert again["session_id"] == job["session_id"] and bridge.requests_of(reply)[0].mentions(
            "Committed."
        )
        if name == "b":
            bridge.runner_of(job).kill()
            eventually(lambda: not bridge.processes("stream-json"))
    assert [each["subject"] for each in again["commits"]] == ["One", "b", "c"]
    assert [each["path"] for each in bridge.get(f"/jobs/{job['id']}/diff")["items"]] == ["a.txt", "b", "c"]
    assert bridge.act(job, "merge", expect_head=again["head"])["status"] == "merged"
    assert (checkout / "a.txt").read_text() == "one\n"
    assert contents(bridge.home) == home_before

    bridge.add_repo("control", read_only_paths=["~/.ssh"])
    control = bridge.script(*reads, say("Read."))
    bridge.wait(bridge.submit("control", control), "done")
    assert [DECOY in each.text for each in bridge.results_of(control)] == [True, True]


def test_a_direct_jobs_commands_end_with_a_cancel_or_its_runner_and_its_commits_stay(bridge):
    hold = "setsid sleep 600.1 >/dev/null 2>&1 &\nexec sleep 600.2\n"
    checkout = bridge.add_repo("album", {"hold.sh": hold}, mode="direct", **OPEN)

    def holding():
        return len(found := bridge.processes("sleep 600.")) == 2 and found

    brief = bridge.script(
        bash("touch a && git add a && git commit -qm A"), bash("sh hold.sh"), bash("sh hold.sh")
    )
    job = bridge.submit("album", brief)
    first = eventually(holding, 150, lambda: bridge.story(job))
    bridge.runner_of(job).kill()
    eventually(lambda: set(first).isdisjoint(bridge.processes("sleep 600.")))
    eventually(holding, 150, lambda: bridge.story(job))
    bridge.act(job, "cancel")
    job = bridge.wait(job, "cancelled")
    assert bridge.processes("sleep 600.") == []
    assert [each["sha"] for each in job["commits"]] == [git(checkout, "rev-parse", "main")]
    assert git(checkout, "status", "--porcelain") == ""

    bridge.write_claude_env(ANTHROPIC_API_KEY=None)
    keyless = bridge.script(say("Never said."))
    failed = bridge.wait(bridge.submit("album", keyless), "failed")
    assert (failed["fail_type"], "claude.env" in failed["error"]) == ("sandbox", True)
    assert bridge.requests_of(keyless) == [] and bridge.get("/status")["hold"] is None


def test_a_staged_job_picks_from_its_manifest_and_cannot_see_the_repo(bridge):
    files = {"articles/b.md": "Bee", "articles/a.md": "Ay", "diary.md": DECOY}
    checkout = bridge.add_repo("notes", files, **OPEN)

    def pick(request):
        manifest = json.loads(next(iter(request.tool_results().values())).text)
        return bash(f"cp {manifest['inputs'][-1]['path']} out/picked.md")

    peeks = [bash(f"cat {checkout}/diary.md"), call("Read", file_path=f"{checkout}/diary.md")]
    brief = bridge.script(bash("cat manifest.json"), pick, *peeks, say("Picked."))
    job = bridge.wait(bridge.submit("notes", brief, staged=True, inputs=["articles/*.md"]), "done")
    (artifact,) = job["artifacts"]
    assert artifact["path"] == "out/picked.md"
    assert bridge.request("GET", f"/api/v1/artifacts/{artifact['id']}/content").text == "Bee"
    assert job["denials"] == [] and all(ABSENT.search(each.text) for each in bridge.results_of(brief)[2:])
    assert not any(request.mentions(DECOY) for request in bridge.model.requests)

    for status, job_status in [("blocked", "failed"), ("partial", "done")]:
        result = {"status": status, "fail_type": f"too_{status}", "reason": "Too short"}
        path = str(Path(job["workspace"], "out/result.json"))
        reply = bridge.script(
            call("Write", file_path=path, content=json.dumps(result)), say("See the result.")
        )
        job = bridge.wait(bridge.reply(job, reply), job_status)
        assert job["result"] == result
        assert (job["fail_type"] == "too_blocked") is (status == "blocked")
    ledger = bridge.get("/ledger")["items"]
    assert {(each["status"], each["fail_type"]) for each in ledger} == {
        ("blocked", "too_blocked"),
        ("partial", "too_partial"),
    }

    asked = len(bridge.model.requests)
    write(checkout, {"takes/1.wav": "", ".git/info/exclude": "takes/"})
    for fields, fail_type, cause in [
        ({"staged": True}, "missing_inputs", "has neither"),
        ({"staged": True, "inputs": ["articles/*.pdf"]}, "blocked_by_input", "matches no file"),
        ({"inputs": ["takes/*.wav"]}, "missing_inputs", "ignored by git"),
    ]:
        failed = bridge.wait(bridge.submit("notes", "Pick one.", **fields), "failed")
        assert (failed["fail_type"], cause in failed["error"]) == (fail_type, True), failed["error"]
    assert len(bridge.model.requests) == asked
