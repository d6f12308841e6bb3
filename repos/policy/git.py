"""Judges git commands: a job may run those that keep history, and only the owner those that erase it."""

import os
from collections.abc import Callable

from ccbridge.core.phrases import gettext_noop as _
from repos.policy import denied, forges, git_changes
from repos.policy.calls import ProgramCall
from repos.policy.options import Options
from repos.policy.shapes import apply_allow_shapes, not_listed
from repos.policy.verdicts import (
    SKIPS_HOOKS,
    UNKNOWN,
    Findings,
    forbidden,
    never,
    only_never,
    opaque,
    unlisted,
)

GLOBAL_VALUED = "-C -c --git-dir --work-tree --namespace --config-env --super-prefix --attr-source"
GLOBAL_HARMLESS = (
    "-C -P -p -v -h --no-pager --paginate --no-optional-locks --literal-pathspecs --no-advice"
    " --no-replace-objects --version --help"
)
READING = frozenset(
    "status diff log show blame annotate grep shortlog whatchanged describe ls-files ls-tree"
    " rev-parse rev-list cat-file merge-base name-rev show-ref show-branch for-each-ref diff-tree"
    " diff-index diff-files range-diff cherry check-ignore check-attr check-ref-format"
    " count-objects var version".split()
)
# The commands that make commits, each with its options that take a value.
COMMITTING = {
    "commit": git_changes.COMMIT_VALUED,
    "merge": "-m -F -s -X",
    "pull": "-s -X",
    "am": "-C -p",
    "cherry-pick": "-m -X",
    "revert": "-m -X",
}
SIGNS = never(_("This would sign with the owner's key, which is not for jobs; leave it unsigned."))
REWRITES = _("rewrites history, which is the owner's to do; make a new commit instead")
MOVES_REFS = _("moves or deletes refs, which is the owner's to do")
CONFIGURES = _("changes git's configuration, which is the owner's")
FORBIDDEN = {
    **dict.fromkeys(["push", "send-pack", "http-push"], _("publishes commits, which the owner does")),
    **dict.fromkeys(["rebase", "filter-branch", "filter-repo", "replace", "replay"], REWRITES),
    **dict.fromkeys(["update-ref", "fast-import", "prune"], MOVES_REFS),
    "commit-tree": _("makes a commit without the repo's git hooks; use `git commit`"),
    "switch": _("leaves the job's branch; stay on it"),
}
LIST_VALUED = "--contains --no-contains --merged --no-merged --points-at --sort --format"
# For commands made of actions: those that only read ("" for none), and those that are forbidden.
ACTIONS: dict[str, tuple[set[str], set[str] | None, str]] = {
    "stash": ({"list", "show"}, None, _("hides work where the owner will not see it; commit instead")),
    "worktree": ({"list"}, None, _("changes the repository's checkouts, which are the owner's")),
    "bisect": ({"log"}, None, _("leaves the job's branch; stay on it")),
    "remote": (
        {"", "get-url"},
        {"add", "rename", "remove", "rm", "set-url", "set-head", "set-branches", "prune"},
        CONFIGURES,
    ),
    "submodule": ({"", "status", "summary"}, {"deinit", "set-url", "set-branch"}, CONFIGURES),
    "notes": ({"", "list", "show"}, {"remove", "prune"}, MOVES_REFS),
    "lfs": ({"ls-files", "status", "version"}, {"push", "migrate", "prune"}, _("is the owner's to run")),
    "subtree": (set(), {"push"}, FORBIDDEN["push"]),
}


def judge(call: ProgramCall) -> Findings:
    options = Options(call.args, GLOBAL_VALUED, leading=True)
    if options.has("-c --config-env"):
        yield never(_("`git -c` can make git run anything; run git with its configuration as it is."))
    elif not options.only(GLOBAL_HARMLESS):
        yield opaque(_("These options point git at another repository or program"))
    cwd = call.cwd
    for folder in options.values("-C"):
        cwd = call.paths.resolve(folder, cwd) or UNKNOWN
    if not options.operands or _asks_for_help(options.operands):
        return
    if UNKNOWN in options.operands[0]:
        yield opaque(_("A git command is not known until the line runs"))
        return
    call = call.running(["git", *options.operands], cwd)
    yield from denied.judge_git(call)
    yield from apply_allow_shapes(call, _subcommand(call))
    yield from call.read(["."])
    if call.rules.mode == "staged":
        yield unlisted(_("A staged job has no repository; read `in/` and write to `out/`."))


def _asks_for_help(words: list[str]) -> bool:
    """Returns whether git would only print help. Elsewhere on the line, `--help` may be a value."""
    name, *rest = [word for word in words if word not in ("--hard", "--amend", "--force", "--no-verify")] or [
        ""
    ]
    if (name in ACTIONS or name == "reflog") and rest and rest[0].isalpha():
        rest = rest[1:]
    return name == "help" or (UNKNOWN not in name and rest in (["--help"], ["-h"]))


def _subcommand(call: ProgramCall) -> Findings:
    name = call.args[0]
    if name in COMMITTING:
        options = Options(call.args[1:], COMMITTING[name], attached="-S" if name == "am" else "-S -u")
        if options.has("--no-verify -n" if name in ("commit", "am") else "--no-verify"):
            yield SKIPS_HOOKS
        if options.has("-S --gpg-sign"):
            yield SIGNS
    if name in FORBIDDEN:
        yield from _forbid(call, FORBIDDEN[name])
    elif name.partition("-")[0] == "credential":
        yield from _forbid(call, forges.USES_LOGIN)
    elif name in READING:
        yield from _reading(call)
    elif name in ACTIONS:
        yield from _action(call)
    else:
        yield from (SUBCOMMANDS.get(name) or git_changes.SUBCOMMANDS.get(name) or _other)(call)


def _forbid(call: ProgramCall, why: str) -> Findings:
    yield forbidden(" ".join(call.argv[:4]), why)


def _reading(call: ProgramCall) -> Findings:
    options = Options(call.args[1:], "--output --grep --author --since --until -e", attached="-S -G -L -O")
    yield from git_changes.check_hidden_options(options)
    yield from call.write(options.values("--output"))
    if options.has("--ext-diff --open-files-in-pager") or (call.args[0] == "grep" and options.has("-O")):
        yield unlisted(_("This git option runs another program."))
    # Given a path outside the repository, `git diff` and `git blame --contents` read it.
    operands = options.operands[call.args[0] == "grep" and not options.has("-e -f") :]
    for word in operands + options.values("--contents --file --exclude-from --ignore-revs-file"):
        if os.path.isabs(word) or ".." in word.split("/") or options.has("--no-index"):
            yield from call.read([word])


def _action(call: ProgramCall) -> Findings:
    reading, forbidden, why = ACTIONS[call.args[0]]
    options = Options(call.args[1:], "-m --message")
    action = next(iter(options.operands), "")
    if call.args[0] == "stash":  # `git stash -- list` stashes a file of that name.
        action = next(iter(call.args[1:]), "")
    if action in reading:
        yield from _reading(call)
    elif forbidden is None or action in forbidden:
        yield from _forbid(call, why)
    else:
        if action == "foreach":
            script = " ".join(Options(call.args[call.args.index(action) + 1 :], leading=True).operands)
            yield from only_never(call.run_script(script, call.cwd))
        yield from _other(call)


def _branch(call: ProgramCall) -> Findings:
    options = Options(call.args[1:], LIST_VALUED)
    lists = options.has("-l --list --contains --no-contains --merged --no-merged --points-at")
    if options.has("-d -D -m -M -C -f --delete --move --force"):
        yield from _forbid(call, MOVES_REFS)
    elif options.has("-u --set-upstream-to --unset-upstream --edit-description"):
        yield from _forbid(call, CONFIGURES)
    elif options.has("-c --copy") or (options.operands and not lists):
        yield unlisted(_("A job stays on its own branch and makes no others."))
    yield from git_changes.check_hidden_options(options)


def _tag(call: ProgramCall) -> Findings:
    options = Options(call.args[1:], LIST_VALUED + " -m -F -u --message --file", attached="-n")
    lists = options.has("-l -n --list --contains --no-contains --merged --no-merged --points-at")
    if options.has("-d -f --delete --force"):
        yield from _forbid(call, MOVES_REFS)
    elif options.has("-s -u --sign --local-user"):
        yield SIGNS
    elif options.operands and not lists:
        yield from not_listed(call)
    yield from git_changes.check_hidden_options(options)


def _config(call: ProgramCall) -> Findings:
    options = Options(call.args[1:], "-f -t --file --blob --type --default")
    action = next(iter(options.operands), "list")
    gets = options.has("-l --list --get --get-all --get-regexp --get-urlmatch") or action in ("get", "list")
    changes = options.has("-e --edit --add --unset-all --replace-all --rename-section --remove-section")
    if changes or not (gets or (options.operands == call.args[-1:] and action != "edit")):
        yield from _forbid(call, CONFIGURES)
    yield from git_changes.check_hidden_options(options)
    yield from call.read(options.values("-f --file"))


def _reflog(call: ProgramCall) -> Findings:
    if {"expire", "delete", "drop", "write"} & set(call.args):
        yield from _forbid(call, _("erases the record of past commits"))
    yield from _reading(call)


def _symbolic_ref(call: ProgramCall) -> Findings:
    options = Options(call.args[1:], "-m")
    if options.has("-d --delete") or len(options.operands) > 1:
        yield from _forbid(call, MOVES_REFS)
    yield from git_changes.check_hidden_options(options)


def _other(call: ProgramCall) -> Findings:
    name, options = call.args[0], Options(call.args[1:])
    to_local_ref = any(":" in word for word in options.operands[1:])
    if name == "pull" and options.has("-r --rebase") and "false" not in options.values("--rebase"):
        yield from _forbid(call, REWRITES)
    elif name in ("fetch", "pull") and (to_local_ref or options.has("-p -P --prune-tags")):
        yield from _forbid(call, MOVES_REFS)
    elif name == "gc" and options.has("--prune"):
        yield from _forbid(call, _("erases commits that could still be recovered"))
    elif name == "read-tree" and options.has("-u"):
        yield from _forbid(call, _("is a hard reset, which is the owner's to do"))
    elif name == "checkout-index" and call.rules.mode == "direct":
        yield git_changes.OVERWRITES_EDITS
    yield from git_changes.check_hidden_options(options)
    yield from only_never(git_changes.in_workspace(call))
    yield from not_listed(call)


SUBCOMMANDS: dict[str, Callable[[ProgramCall], Findings]] = {
    "branch": _branch,
    "tag": _tag,
    "config": _config,
    "reflog": _reflog,
    "symbolic-ref": _symbolic_ref,
}
