"""Describes the policy in words for the model."""

from collections.abc import Iterable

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
    " and config changes; writing to .git or Claude Code's settings; & and nohup; sudo, launchctl"
    " and systemctl"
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
    if rules.allow:
        yield f"Also commands that start with: {_listed(rules.allow)}."
    yield f"You may read and write: {_listed([rules.workspace, *rules.writable])}."
    if rules.read_only:
        yield f"You may only read: {_listed(rules.read_only)}. The most specific path wins."
    yield f"Never: {NEVER}{NEVER_DIRECT if rules.mode == 'direct' else ''}."
    yield "Write paths and git options out: one given as $VAR, $(…) or through xargs is refused."


def refusal_text(verdict: Verdict, rules: Rules) -> str:
    advice = (
        "Do not try it another way; if it is needed, say so in your report."
        if verdict.kind == "never"
        else "If nothing allowed will do, ask the owner for it as a decision in your report."
    )
    return (
        f"Refused: {verdict.reason}\n"
        f"This concerns this command only, and no part of it ran; carry on with what is allowed."
        f" {advice}\n{describe_allowed(rules)}"
    )
