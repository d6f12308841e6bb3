"""What reaches the model, and what is made of its answers."""

import json
import os
import struct
import zlib
from pathlib import Path

import pytest

from ccbridge.demo.model import call, fail, say
from tests.support.bridge import PATIENCE_SECONDS
from tests.support.helpers import eventually, git
from tests.support.steps import bash, commit_file


def texts_of(request):
    blocks = (
        b
        for m in request.messages
        if m["role"] == "user" and isinstance(m["content"], list)
        for b in m["content"]
    )
    return [block["text"].rstrip("\n") for block in blocks if block["type"] == "text"]


def noise_png(side):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = b"".join(b"\0" + os.urandom(side * 3) for _ in range(side))
    header = struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", header)
        + chunk(b"IDAT", zlib.compress(rows))
        + chunk(b"IEND", b"")
    )


def test_an_api_error_or_no_text_is_never_done(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name)
    empty_on_git_error = {**bash("ls"), "text": "Let me look."}
    job = bridge.submit(
        name, bridge.script(empty_on_git_error, fail(400, "invalid_request_error", "No such thing"))
    )

    job = bridge.wait(job, "failed")
    assert job["fail_type"] == "agent_error"
    assert "No such thing" in job["error"]
    assert "Let me look." in job["error"]

    job = bridge.wait(bridge.reply(job, bridge.script(*[say("")] * 5)), "failed")
    assert (job["fail_type"], job["report"]) == ("no_report", None)


def test_a_large_image_and_long_output_are_logged_short(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name, {"big.png": noise_png(1000), "long.txt": "0123456789\n" * 1_100_000})

    def read_what_was_spilled(request):
        *_, told = request.tool_results().values()
        return call(
            "Read", file_path=next(word for word in told.text.split() if "tool-results" in word), limit=2
        )

    steps = call("Read", file_path="big.png"), bash("cat long.txt"), read_what_was_spilled, say("Seen.")
    job = bridge.wait(bridge.submit(name, bridge.script(*steps)), "done")

    results = [
        bridge.get(f"/jobs/{job['id']}/events/{e['seq']}")["text"] for e in bridge.events(job, "tool_result")
    ]
    assert "[image]" in results[0]
    assert "0123456789" in results[2]
    assert max(map(len, results)) < 101_000
    assert job["denials"] == []


def test_a_brief_reaches_the_model_as_written(shared_bridge, name, tmp_path):
    bridge = shared_bridge
    bridge.add_repo(name)
    (outside := tmp_path / "outside.txt").write_text("not for the model")
    job = bridge.wait(bridge.submit(name, "--version"), "done")
    briefs = ["- first item", "/clear", f"see @{outside}", "!ls", "あ" * 70_000]

    for text in briefs:
        bridge.wait(bridge.reply(job, text), "done")

    last = [each for each in bridge.model.requests if each.session_id == job["session_id"]][-1]
    said = [m["content"].rstrip("\n") for m in last.messages if isinstance(m["content"], str)] + texts_of(
        last
    )
    assert [said.count(text) for text in ["--version", *briefs]] == [1] * 6
    assert not last.mentions("not for the model")


def test_the_services_secrets_reach_neither_the_job_nor_the_log(make_bridge):
    secrets = {"ANTHROPIC_API_KEY": "stray-api-key", "OTHER_SECRET": "other-secret", "PASSED": "passed-value"}
    bridge = make_bridge(env={**secrets, "PLAIN": "plain-value", "PGPASSWORD": "ours"})
    bridge.add_repo("app", allow=["printenv"], env_pass=["PASSED"], env={"COLOUR": "green"})
    script = bridge.script(bash("printenv"), say("The key is dummy-key-for-the-mock."))

    job = bridge.wait(bridge.submit("app", script), "done")

    [seen] = bridge.results_of(script)
    variables = dict(line.split("=", 1) for line in seen.text.splitlines() if "=" in line)
    assert (variables["PASSED"], variables["COLOUR"]) == ("passed-value", "green")
    assert not {"OTHER_SECRET", "PLAIN", "DJANGO_SETTINGS_MODULE", "PYTHONPATH"} & variables.keys()
    assert "stray-api-key" not in seen.text
    assert not variables.get("PGPASSWORD")
    logged = bridge.get(f"/jobs/{job['id']}/events/{bridge.events(job, 'tool_result')[0]['seq']}")["text"]
    assert "PASSED=[secret]" in logged
    assert "dummy-key" not in logged
    assert job["report"] == "The key is [secret]."


def test_claude_md_is_read_and_the_repos_hooks_run_only_when_trusted(shared_bridge, name, tmp_path):
    bridge, proof = shared_bridge, tmp_path / "hook-ran"
    hooks = {"hooks": {"UserPromptSubmit": [{"hooks": [{"type": "command", "command": f"touch {proof}"}]}]}}
    bridge.add_repo(name, {"CLAUDE.md": "Tune to 442 Hz.", ".claude/settings.json": json.dumps(hooks)})
    script = bridge.script(
        call("Write", file_path=".vscode/a.json", content="{}"), bash("rm -r .vscode"), say("Read.")
    )

    job = bridge.wait(bridge.submit(name, script), "done")

    assert bridge.requests_of(script)[0].mentions("Tune to 442 Hz.")
    assert [result.is_error for result in bridge.results_of(script)] == [False, False]
    assert not proof.exists()

    bridge.configure(name, trust_repo_settings=True)
    bridge.wait(bridge.reply(job, "Again."), "done")
    assert proof.exists()


def test_a_job_on_a_clone_of_cc_bridge_leaves_the_live_one_alone(shared_bridge, name):
    bridge = shared_bridge
    files = {
        f"{package}/__init__.py": "raise SystemExit('the worktree was imported')"
        for package in ("jobs", "django")
    }
    bridge.add_repo(
        name,
        {**files, "where.sh": 'mkdir -p "$CCBRIDGE_HOME" && cd "$CCBRIDGE_HOME" && pwd'},
        allow=["sh where.sh"],
    )
    script = bridge.script(bash("sh where.sh"), bash(f"cat {bridge.data}/secret_key"), say("Migrated."))

    job = bridge.wait(bridge.submit(name, script), "done")

    home, refused = bridge.results_of(script)
    assert Path(home.text).parent == Path(job["workspace"]).with_name("scratch")
    assert refused.is_error


def test_questions_survive_being_sent_back_for_a_missing_artifact(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name)
    report = "## Artifacts to review\n- missing.md\n\n## Decisions needed\n1. Which key?\n2. Which tempo?"
    script = bridge.script(say(report), say("## Artifacts to review\n- README.md"))

    job = bridge.wait(bridge.submit(name, script), "waiting_decision")

    assert bridge.requests_of(script)[1].mentions("do not exist: missing.md")
    assert [decision["title"] for decision in job["decisions"]] == ["Which key?", "Which tempo?"]
    assert [(artifact["path"], artifact["problem"]) for artifact in job["artifacts"]] == [("README.md", None)]

    answers = bridge.script(say("要判断事項: なし。成果物はPMが確認済み"))
    first, second = job["decisions"]
    bridge.post(f"/decisions/{first['id']}/answer", text="D minor")
    assert bridge.job(job)["status"] == "waiting_decision"
    bridge.post(f"/decisions/{second['id']}/answer", text=f"96 {answers}")
    bridge.wait(job, "done")
    assert bridge.requests_of(answers)[0].mentions("Q: Which key?\nA: D minor")


def test_a_failed_check_sends_the_job_back_and_bars_the_merge(shared_bridge, name):
    bridge = shared_bridge
    checkout = bridge.add_repo(
        name, check="test -e fixed.txt || { echo no fix; exit 1; }", setup="echo ready"
    )
    script = bridge.script(commit_file("a.txt"), *[say("Done.")] * 3)

    job = bridge.wait(bridge.submit(name, script), "done")

    assert bridge.requests_of(script)[2].mentions("no fix")
    assert bridge.act(job, "merge", expect=409)["code"] == "check_failed"
    bridge.wait(bridge.reply(job, bridge.script(commit_file("fixed.txt"), say("Fixed."))), "done")
    assert bridge.act(job, "merge")["status"] == "merged"

    bridge.wait(bridge.reply(job, bridge.script(say("Nothing to add."))), "merged")
    bridge.wait(bridge.reply(job, bridge.script(commit_file("b.txt"), say("One more."))), "done")
    bridge.act(job, "merge")
    assert git(checkout, "ls-files").split() == ["README.md", "a.txt", "b.txt", "fixed.txt"]


@pytest.mark.parametrize("status", [0, 1])
def test_a_check_that_was_cancelled_neither_passes_nor_fails(shared_bridge, name, tmp_path, status):
    bridge, begun = shared_bridge, tmp_path / "begun"
    bridge.add_repo(name, check=f"trap 'exit {status}' TERM; touch {begun}; while :; do sleep 1; done")
    job = bridge.submit(name, bridge.script(commit_file("a.txt"), say("Done.")))
    eventually(begun.exists, PATIENCE_SECONDS)

    bridge.wait(bridge.act(job, "cancel"), "cancelled")

    assert not [event for event in bridge.events(job) if event["text"].startswith("The check")]
    assert bridge.act(job, "merge", expect=409)["code"] == "check_failed"


def test_a_plan_changes_nothing_until_it_is_accepted(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name)
    job = bridge.submit(
        name, bridge.script(bash("ls"), commit_file("a.txt"), say("The plan.")), plan_first=True
    )

    job = bridge.wait(job, "waiting_decision")
    assert (job["commits"], job["uncommitted"], len(job["denials"])) == ([], [], 1)

    asking = bridge.script(commit_file("a.txt"), say("Because."))
    assert (
        bridge.wait(bridge.reply(job, f"Why? {asking}", keep_open=True), "waiting_decision")["commits"] == []
    )

    building = bridge.script(commit_file("a.txt"), say("Built."))
    built = bridge.wait(bridge.reply(job, f"Go. {building}"), "done")
    assert (len(built["commits"]), built["session_id"]) == (1, job["session_id"])
    assert not bridge.requests_of(building)[0].mentions("## Plan first")


def test_a_failed_setup_costs_no_model_call_and_can_be_retried(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name, setup="echo no compiler; exit 3")
    script = bridge.script(say("Ready."))

    job = bridge.wait(bridge.submit(name, script), "failed")

    assert job["fail_type"] == "setup"
    assert "no compiler" in job["error"]
    assert bridge.requests_of(script) == []
    bridge.configure(name, setup="true")
    assert bridge.wait(bridge.reply(job, "Try again."), "done")["report"] == "Ready."


def test_an_attachment_can_be_read_and_the_model_can_be_chosen(shared_bridge, name):
    bridge = shared_bridge
    bridge.add_repo(name, model="haiku")
    upload = bridge.request("POST", "/api/v1/attachments", files={"file": ("歌詞 1.txt", b"la la")})

    def read_it(request):
        return call("Read", file_path=texts_of(request)[-1].partition(" attached ")[2])

    script = bridge.script(read_it, say("Read."))
    bridge.wait(bridge.submit(name, script, attachments=[upload.json()["id"]], model="opus"), "done")

    assert "la la" in bridge.results_of(script)[0].text
    assert "opus" in bridge.requests_of(script)[0].body["model"]
