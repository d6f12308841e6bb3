import pytest


@pytest.mark.parametrize(
    ("path", "reading", "writing"),
    [
        ("{root}/new/file.py", "allow", "allow"),
        ("a.txt", "allow", "allow"),
        ("~/audio/out/mix.wav", "allow", "allow"),
        ("{data}/memory.md", "allow", "allow"),
        ("{root}/.claude/commands/x.md", "allow", "allow"),
        ("{readonly}/notes.txt", "allow", "never"),
        ("{root}/to-originals/notes.txt", "allow", "never"),
        ("{root}/state/human-queue.md", "allow", "never"),
        ("{root}/.git/config", "allow", "never"),
        ("{root}/.claude/settings.json", "allow", "never"),
        ("{data}/claude.env", "never", "never"),
        ("{outside}/a.txt", "unlisted", "unlisted"),
        ("{root}-other/a.txt", "unlisted", "unlisted"),
        ("{root}/a\0", "unlisted", "unlisted"),
        ("{root}/\ud800", "unlisted", "unlisted"),
        (None, "unlisted", "unlisted"),
    ],
    ids=ascii,
)
def test_file_tools_keep_to_the_roots(machine, path, reading, writing):
    assert machine.judge_tool("Read", {"file_path": path}).kind == reading
    for tool, key in (("Write", "file_path"), ("Edit", "file_path"), ("NotebookEdit", "notebook_path")):
        verdict = machine.judge_tool(tool, {key: path})
        assert (verdict.kind, verdict.folder) == (writing, "")


@pytest.mark.parametrize(
    ("tool", "tool_input", "settings", "expected"),
    [
        ("Bash", {"command": "git push"}, {}, "never"),
        ("Bash", {"command": "ls", "run_in_background": True}, {}, "allow"),
        ("Bash", {"command": "git push", "run_in_background": True}, {}, "never"),
        ("Bash", {"command": "./serve", "run_in_background": True}, {}, "unlisted"),
        ("Bash", {"command": 3}, {}, "unlisted"),
        ("Glob", {"pattern": "**/*.py"}, {}, "allow"),
        ("Glob", {"pattern": "{data}/**"}, {}, "never"),
        ("Glob", {"pattern": "../*"}, {}, "unlisted"),
        ("Glob", {"pattern": "*/../../*"}, {}, "unlisted"),
        ("Grep", {"pattern": "/etc/passwd"}, {}, "allow"),
        ("Grep", {"pattern": "x", "path": "{outside}"}, {}, "unlisted"),
        ("TodoWrite", {}, {"planning": True}, "allow"),
        ("Agent", {"prompt": "Look"}, {}, "allow"),
        ("Task", {"isolation": "worktree"}, {}, "never"),
        ("WebFetch", {}, {}, "unlisted"),
        ("WebSearch", {}, {"web": True, "planning": True}, "allow"),
        ("mcp__ccbridge__request", {}, {}, "allow"),
        ("mcp__ccbridge__request", {}, {"planning": True}, "never"),
        ("mcp__other__x", {}, {}, "unlisted"),
        ("mcp__other__x", {}, {"trusted_mcp": True}, "allow"),
        ("Write", {"file_path": "a.txt"}, {"planning": True}, "never"),
        ("CronCreate", {}, {}, "unlisted"),
    ],
)
def test_each_tool_gets_its_verdict(machine, tool, tool_input, settings, expected):
    assert machine.judge_tool(tool, tool_input, **settings).kind == expected
