"""Describes the policy in words for the model."""

from collections.abc import Iterable

from repos.policy.presets import PREFIX
from repos.policy.verdicts import Rules, Verdict

READING = "reading commands (ls, cat, head, grep, rg, find, sed -n, awk, jq, sort, diff, wc …)"
WRITING = "mkdir, touch, cp, mv, tee, sed -i, chmod and redirections where you may write"
GIT = "git status, diff, log, show, blame, add, commit, mv, rm and restore --staged"
BY_MODE = {
    "worktree": f"{GIT}; rm and git restore in the workspace",
    "direct": f"{GIT}; git revert; rm of files that you made",
    "staged": "rm in the workspace",
}
NEVER = (
    "git reset --hard, push, rebase, commit --amend, stash, switching or deleting branches, git -c"
    " and config changes; skipping git hooks; writing to .git or Claude Code's settings;"
    " & and nohup; sudo, launchctl and systemctl"
)
NEVER_DIRECT = "; git clean, checkout and restore of files; staging the owner's uncommitted files"


def _listed(items: Iterable[object]) -> str:
    return ", ".join(f"`{item}`" for item in items)


def describe_allowed(rules: Rules) -> str:
    return "\n".join(f"- {line}" for line in (_planning if rules.planning else _working)(rules))


def _planning(rules: Rules) -> Iterable[str]:
    git = "" if rules.mode == "staged" else " and git status, diff, log, show and blame"
    yield f"You may run: {READING}{git}."
    yield f"You may read: {_listed([rules.workspace, *rules.writable, *rules.read_only])}."
    yield "This run is for planning: nothing may be written, and no other command may run."
    if rules.allow:
        yield f"Once the plan is accepted you may also run: {_listed(rules.allow)}."


def _working(rules: Rules) -> Iterable[str]:
    merges = rules.mode == "worktree" and rules.base_branch
    merge = f"; `git merge {rules.base_branch}`" if merges else ""
    yield f"You may run: {READING}; {WRITING}; {BY_MODE[rules.mode]}{merge}."
    if shapes := [shape for shape in rules.allow if not shape.startswith(PREFIX)]:
        yield f"Also commands that start with: {_listed(shapes)}."
    if names := [name for name, table in rules.presets.items() if "files" in table]:
        scripts = ", the workspace's own scripts" if "scripts" in rules.presets else ""
        yield (
            f"Also the everyday tools for {', '.join(names)}{scripts}, zip, tar, git fetch and curl to"
            " localhost; but no publishing, global installs or other hosts."
        )
    yield f"You may read and write: {_listed([rules.workspace, *rules.writable])}."
    if rules.read_only:
        yield f"You may only read: {_listed(rules.read_only)}. The most specific path wins."
    yield f"Never: {NEVER}{NEVER_DIRECT if rules.mode == 'direct' else ''}."
    yield "A path in $VAR, $(…) or xargs must come from the same line: a literal, a glob, find, ls or git."


def refusal_text(verdict: Verdict, rules: Rules) -> str:
    """Returns the reason and one more sentence. The model has the rules themselves in its prompt."""
    advice = (
        "do not try it another way, and say so in your report if it is needed"
        if verdict.kind == "never"
        else "carry on another way, or ask the owner for it in your report"
    )
    return f"Refused: {verdict.reason} This concerns this command only, and none of it ran; {advice}."
