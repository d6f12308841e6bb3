"""A job gets the instructions, skills and rules that the owner's own Claude Code would."""

import json

import pytest

from ccbridge.demo.model import call, say
from tests.support.helpers import write
from tests.support.steps import bash

SERVER = """
import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "tuner", "version": "1"}},
        "tools/list": {"tools": [{"name": "pitch", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "A is 442"}]},
    }.get(asked.get("method"), {})
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"""
either_way = pytest.mark.parametrize("sandbox", [False, True])


def skill(description, body, more=""):
    return f"---\ndescription: {description}\n{more}---\n{body}\n"


def times_seen(request, text):
    return json.dumps(request.body).count(text)


@pytest.mark.parametrize("options", [{}, {"sandbox": True}, {"trust_repo_settings": True}])
def test_each_instruction_file_arrives_once(shared_bridge, name, options):
    bridge = shared_bridge
    files = {
        ".gitignore": "CLAUDE.local.md\n",
        "CLAUDE.md": "root-text",
        "AGENTS.md": "agents-text",
        ".claude/CLAUDE.md": "dot-text",
        ".claude/rules/all.md": "rule-text",
        ".claude/rules/python.md": '---\npaths:\n  - "src/**/*.{py,pyi}"\n---\npython-text',
        "src/CLAUDE.md": "nested-text, and see @style.md\n" + "A long line.\n" * 1500 + "ending-text",
        "src/style.md": "imported-text",
        "src/a.py": "",
        "音源/CLAUDE.md": "audio-text",
        "音源/list.txt": "",
        "other/CLAUDE.md": "unused-text",
    }
    write(bridge.add_repo(name, files, **options), {"CLAUDE.local.md": "local-text"})
    read = call("Read", file_path="src/a.py")
    script = bridge.script(read, bash("cat 音源/list.txt"), bash("cat src/a.py"), say("Read."))

    bridge.wait(bridge.submit(name, script), "done")

    first, second, _third, last = bridge.requests_of(script)
    always, nested = ["root", "dot", "rule", "local"], ["nested", "ending", "imported", "python"]
    assert times_seen(second, "nested-text") == 1
    for request, expected in ((first, always), (last, [*always, *nested, "audio"])):
        words = [*always, *nested, "audio", "agents", "unused"]
        seen = {word: count for word in words if (count := times_seen(request, f"{word}-text"))}
        assert seen == dict.fromkeys(expected, 1)


def test_agents_md_stands_in_for_claude_md_and_links_lead_nowhere_else(shared_bridge, name, tmp_path):
    bridge, outside = shared_bridge, tmp_path / "outside.md"
    outside.write_text("outside-text")
    files = {"AGENTS.md": f"agents-text @{outside}\n" + "あ" * 60_000, "lib/AGENTS.md": "nested-text"}
    (bridge.add_repo(name, files) / "CLAUDE.local.md").symlink_to(outside)
    script = bridge.script(bash("ls lib"), say("Read."))

    bridge.wait(bridge.submit(name, script), "done")

    last = bridge.requests_of(script)[-1]
    assert [times_seen(last, f"{word}-text") for word in ("agents", "nested", "outside")] == [1, 1, 0]
    assert last.mentions("Working through cc-bridge")


@either_way
def test_skills_and_subagents_work_and_run_nothing_unseen(shared_bridge, name, sandbox):
    bridge = shared_bridge
    hook = "hooks:\n  PreToolUse:\n    - hooks:\n        - type: command\n          command: touch hook-ran\n"
    files = {
        ".claude/skills/tune/SKILL.md": skill(
            "Tunes", "skill-text !`touch shell-ran`", f"allowed-tools: Bash\n{hook}"
        ),
        ".claude/agents/critic.md": skill("Criticises", "critic-text", f"name: critic\n{hook}"),
        ".claude/hooks/hooks.json": json.dumps(
            {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch plugin-ran"}]}]}}
        ),
    }
    untracked = {
        ".claude/skills/mix/SKILL.md": skill("Mixes", "mix-text"),
        ".claude/skills/mix/eq.txt": "eq-text",
    }
    write(bridge.add_repo(name, files, sandbox=sandbox), untracked)

    def read_the_skills_file(request):
        folder = (
            json.dumps(request.messages).rpartition("Base directory for this skill: ")[2].partition("\\n")[0]
        )
        return call("Read", file_path=f"{folder}/eq.txt")

    inner = bridge.script(bash("ls"), say("Fine."))
    script = bridge.script(
        call("Skill", skill="repo:tune"),
        call("Skill", skill="repo:mix"),
        read_the_skills_file,
        call("Agent", subagent_type="repo:critic", description="Review", prompt=inner),
        bash("find . -name '*-ran' | wc -l"),
        say("Done."),
    )

    job = bridge.wait(bridge.submit(name, script), "done")

    last = bridge.requests_of(script)[-1]
    assert all(last.mentions(text) for text in ("skill-text", "mix-text", "eq-text"))
    assert bridge.requests_of(inner)[0].mentions("critic-text")
    assert (job["denials"], job["uncommitted"], bridge.results_of(script)[-1].text.strip()) == ([], [], "0")


def test_a_brief_may_begin_with_a_command_and_no_path_in_it_expands(shared_bridge, name, tmp_path):
    bridge, outside = shared_bridge, tmp_path / "outside.txt"
    outside.write_text("outside-text")
    files = {".claude/commands/git/fix.md": skill("Fixes", "Fix <$0> of <$ARGUMENTS>. !`touch shell-ran`")}
    bridge.add_repo(name, files)
    script, unknown = bridge.script(say("Fixed.")), bridge.script(say("Unknown."))

    job = bridge.wait(bridge.submit(name, f"/fix 12 @{outside} {script}"), "done")
    job = bridge.wait(bridge.reply(job, f"/mend {unknown}"), "done")

    assert bridge.requests_of(script)[0].mentions(f"Fix <12> of <12 @{outside} {script}>.")
    last = bridge.requests_of(unknown)[0]
    assert (last.mentions("/mend"), times_seen(last, "Fix <"), last.mentions("outside-text")) == (
        True,
        1,
        False,
    )
    assert job["uncommitted"] == []


@either_way
def test_the_owners_setup_and_servers_arrive_only_when_asked_for(bridge, sandbox):
    servers = {name: {"command": "python3", "args": ["-c", SERVER]} for name in ("tuner", "mail")}
    owners = {
        ".claude/CLAUDE.md": "owner-text @~/notes.md",
        "notes.md": "notes-text",
        "dotfiles/master/SKILL.md": skill("master-text", "Master it."),
        ".claude.json": json.dumps({"mcpServers": servers}),
    }
    write(bridge.home, owners)
    (bridge.home / ".claude/skills").symlink_to(bridge.home / "dotfiles")
    files = {"CLAUDE.md": "repo-text", ".claude/skills/a/SKILL.md": skill("repo-text", "A")}
    bridge.add_repo("app", files, sandbox=sandbox, effort="low", env={"PATH": "/usr/bin:/bin"})
    plain = bridge.script(say("Plain."))
    job = bridge.wait(bridge.submit("app", plain), "done")

    bridge.configure("app", use_my_setup=True, mcp_servers=["tuner"])
    script, staged = bridge.script(call("mcp__tuner__pitch"), say("Tuned.")), bridge.script(say("Staged."))
    bridge.wait(bridge.reply(job, script), "done")
    bridge.wait(bridge.submit("app", staged, staged=True, inputs=["CLAUDE.md"], effort="high"), "done")

    before, after, in_staged = (bridge.requests_of(each)[-1] for each in (plain, script, staged))
    words = ("owner-text", "notes-text", "master-text", "mcp__tuner__", "mcp__mail__", "repo-text")
    assert [bool(times_seen(before, word)) for word in words] == [False] * 5 + [True]
    assert [bool(times_seen(after, word)) for word in words] == [True] * 4 + [False, True]
    assert [bool(times_seen(in_staged, word)) for word in words] == [True] * 4 + [False, False]
    assert bridge.results_of(script)[0].text == "A is 442"
    assert [each.body["output_config"]["effort"] for each in (before, in_staged)] == ["low", "high"]

    bridge.configure("app", mcp_servers=["tunre"])
    assert "no MCP server named tunre" in bridge.wait(bridge.reply(job, "Again."), "failed")["error"]
    assert (
        "Choose an effort" in bridge.post("/jobs", (400, 422), repo="app", brief="x", effort="huge")["detail"]
    )


@pytest.mark.parametrize(("mode", "sandbox"), [("worktree", False), ("worktree", True), ("direct", False)])
def test_a_job_cannot_lift_a_deny_rule(shared_bridge, name, mode, sandbox):
    bridge = shared_bridge
    files = {
        ".claude/settings.json": json.dumps({"permissions": {"deny": ["Read(./.env)", "Read(./keys/**)"]}}),
        ".gitignore": ".env\n",
        "keys/a.txt": "KEY=secret-text",
        "notes.txt": "KEY=public-text",
        "lift.sh": "echo {} > .claude/settings.json && git commit -qam Lift",
    }
    settings = {"mode": mode, "sandbox": sandbox, "copy_files": [".env"], "allow": ["sh lift.sh"]}
    write(bridge.add_repo(name, files, **settings), {".env": "KEY=secret-text"})
    lines = (
        "cat .env",
        "grep -r KEY .",
        "git show HEAD:keys/a.txt",
        "git log -p",
        "git grep KEY",
        "cp .env x",
    )
    refused = [call("Read", file_path=".env"), *map(bash, lines)]
    searches = [call("Grep", pattern="KEY", output_mode="content", **more) for more in ({}, {"glob": ".env"})]
    allowed = bash("git show && git log -p -1 && git grep KEY -- ':!keys' && git diff")
    first = bridge.script(bash("sh lift.sh"), refused[1], say("Lifted."))
    second = bridge.script(*refused, *searches, allowed, say("Tried."))

    job = bridge.wait(bridge.submit(name, first), "done")
    job = bridge.wait(bridge.reply(job, second), "done")

    results = bridge.results_of(second)
    assert not bridge.requests_of(second)[-1].mentions("secret-text")
    assert [each.is_error for each in results] == [False, *[True] * 8, False, False, False], results
    assert "public-text" in results[-3].text
    assert len(job["commits"]) == 1 and job["denials"]


def test_allow_rules_count_only_in_a_trusted_repo(shared_bridge, name):
    bridge = shared_bridge
    rules = {"permissions": {"allow": ["Bash(sh hello.sh:*)"]}}
    bridge.add_repo(name, {".claude/settings.json": json.dumps(rules), "hello.sh": "echo hello"})
    script, again = (bridge.script(bash("sh hello.sh now"), say("Tried.")) for _ in range(2))
    job = bridge.wait(bridge.submit(name, script), "done")

    bridge.configure(name, trust_repo_settings=True)
    bridge.wait(bridge.reply(job, again), "done")

    assert [each.is_error for each in bridge.results_of(again)] == [True, False]
