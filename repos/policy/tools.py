"""Judges a call of any of Claude Code's tools."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ccbridge.core.phrases import gettext_noop as _
from repos.policy.paths import PathPolicy
from repos.policy.shell import judge_command
from repos.policy.verdicts import (
    PLAN_FIRST,
    Findings,
    OutsideRead,
    Rules,
    Verdict,
    denied,
    never,
    opaque,
    strictest,
    unlisted,
)

WRITING = {
    "Write": "file_path",
    "Edit": "file_path",
    "MultiEdit": "file_path",
    "NotebookEdit": "notebook_path",
}
# In auto mode, a subagent reports through the last of these.
HARMLESS = ("TodoWrite", "TaskStop", "Skill", "SubagentHandback")


def judge_tool(name: str, tool_input: Mapping[str, Any], rules: Rules, cwd: Path | None = None) -> Verdict:
    if rule := rules.deny.tool_rule(name, tool_input):
        return denied(name, rule)
    if name == "Bash" and isinstance(line := tool_input.get("command"), str):
        return judge_command(line, rules, cwd)
    folder = os.path.abspath(os.path.join(rules.workspace, cwd or ""))
    return strictest(_findings(name, tool_input, PathPolicy(rules), folder), rules)


def _findings(name: str, tool_input: Mapping[str, Any], paths: PathPolicy, cwd: str) -> Findings:
    rules = paths.rules
    if name == "Read" or name in WRITING:
        yield from _file(tool_input.get(WRITING.get(name, "file_path")), paths, cwd, name in WRITING)
    elif name in ("Glob", "Grep"):
        yield from _search(name, tool_input, paths, cwd)
    elif name in ("WebFetch", "WebSearch"):
        if not (rules.web or rules.repo_allow.tool_rule(name, tool_input)):
            yield OutsideRead("unlisted", _("This repo's `web` setting is off."))
    elif name in ("Task", "Agent"):  # A subagent's own calls are judged one by one.
        if tool_input.get("isolation"):
            yield never(_("A subagent works in this job's workspace; leave `isolation` out."))
    elif name.startswith("mcp__") and (rules.trusted_mcp or name.startswith(_server_prefixes(rules))):
        if rules.planning:
            yield PLAN_FIRST
    elif name == "Bash":
        yield opaque(_("The call has no command"))
    elif name not in HARMLESS:
        yield unlisted(_("The tool %(name)s is not among those a job may use."), name=name)


def _server_prefixes(rules: Rules) -> tuple[str, ...]:
    return tuple(f"mcp__{name.replace('.', '_')}__" for name in ("ccbridge", *rules.mcp_servers))


def _file(path: object, paths: PathPolicy, cwd: str, writes: bool) -> Findings:
    if not isinstance(path, str) or not path.strip():
        yield unlisted(_("The call names no file."))
        return
    word = path.strip()
    if word == "~" or word.startswith("~/"):
        word = paths.home + word[1:]
    # Claude Code may drop `link/..` by name or leave it to the disk, so both must pass.
    for variant in dict.fromkeys([word, os.path.normpath(word)]):
        yield from paths.write(variant, cwd) if writes else paths.read(variant, cwd)


def _search(name: str, tool_input: Mapping[str, Any], paths: PathPolicy, cwd: str) -> Findings:
    folder = tool_input.get("path") or "."
    pattern = tool_input.get("pattern") if name == "Glob" else ""
    if not isinstance(folder, str) or not isinstance(pattern, str):
        yield unlisted(_("The call names no folder or pattern."))
        return
    fixed, *wild = re.split(r"[*?\[{]", pattern, maxsplit=1)
    if wild and re.search(r"(^|[/{,])\.\.([/},]|$)", wild[0]):
        yield opaque(_("The pattern climbs out of its folder"))
    start = os.path.dirname(fixed) if wild else fixed
    yield from _file(start if start.startswith("~") else os.path.join(folder, start), paths, cwd, False)
