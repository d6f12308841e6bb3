"""Judges the git commands that change the index, the files or the job's own branch."""

import os
import re
from collections.abc import Callable

from ccbridge.core.phrases import gettext_noop as _
from repos.policy import files
from repos.policy.calls import Judge, ProgramCall
from repos.policy.options import Options
from repos.policy.owner_files import protect_owner_files
from repos.policy.paths import Zone
from repos.policy.shapes import not_listed
from repos.policy.verdicts import (
    FOUND,
    PLAN_FIRST,
    UNKNOWN,
    Findings,
    never,
    only_never,
    opaque,
    unlisted,
)

COMMIT_VALUED = (
    "-m -F -C -c -t --message --file --author --date --reuse-message --reedit-message --fixup"
    " --squash --template --trailer --cleanup --pathspec-from-file"
)
OVERWRITES_EDITS = never(
    _(
        "In the owner's checkout this could erase edits or files that git cannot bring back; "
        "edit the file, or use `git revert`."
    )
)
REVISION = re.compile(r"HEAD|@|.*[~^].*|.*@\{.*")


def check_hidden_options(options: Options) -> Findings:
    if options.hides_option:
        yield opaque(_("An argument of git is not known until the line runs"))


def in_workspace(call: ProgramCall) -> Findings:
    if call.rules.planning:
        yield PLAN_FIRST
    folder = call.paths.resolve(".", call.cwd)
    if folder is None or call.paths.zone(folder) is not Zone.WORKSPACE:
        yield from only_never(call.write(["."]))
        yield unlisted(_("Git may change only the job's own repository, not %(folder)s."), folder=call.cwd)


def _check_change(call: ProgramCall, options: Options) -> Findings:
    yield from in_workspace(call)
    yield from check_hidden_options(options)
    if call.rules.mode == "direct" and any(FOUND in word for word in options.operands):
        yield opaque(_("The files are not known until the line runs"))
    if options.has("--pathspec-from-file"):
        yield opaque(_("The paths come from a file"))


def _overwrite(call: ProgramCall, pathspecs: list[str]) -> Findings:
    for word in pathspecs:
        yield from call.write([word], follow=False)
        if path := call.paths.resolve(word, call.cwd, follow=False):
            yield from call.paths.read_only_below(path)


def _tracked_edits(call: ProgramCall) -> Callable[[], set[str]]:
    return lambda: set(call.rules.owner_dirty()) - set(call.rules.owner_untracked())


def _add(call: ProgramCall) -> Findings:
    options = Options(call.args[1:], "--pathspec-from-file")
    yield from _check_change(call, options)
    if not options.has("-n --dry-run"):
        blanket = [":/"] if options.has("-A -u -p -i --all --update --patch --interactive") else []
        owned = _tracked_edits(call) if options.has("-u --update") else call.rules.owner_dirty
        yield from protect_owner_files(call, options.operands or blanket, owned, _("stage"))


def _commit(call: ProgramCall) -> Findings:
    options = Options(call.args[1:], COMMIT_VALUED, attached="-S -u")
    if options.has("--amend"):
        yield never(_("`git commit --amend` rewrites history; make a new commit instead."))
    yield from _check_change(call, options)
    yield from call.read(word for word in options.values("-F -t --file --template") if word != "-")
    if options.has("--dry-run"):
        return
    pathspecs = [":/"] if options.has("-a -p --all --patch --interactive") else options.operands
    yield from protect_owner_files(call, pathspecs, _tracked_edits(call), _("commit"))
    if not options.operands or options.has("-i --include"):
        yield from protect_owner_files(call, [":/"], call.rules.owner_staged, _("commit"))


def _names_file(call: ProgramCall, word: str) -> bool:
    path = call.paths.resolve(word, call.cwd, follow=False)
    is_revision = REVISION.fullmatch(word) or word == call.rules.base_branch
    return not is_revision and path is not None and ("*" in word or os.path.lexists(path))


def _reset(call: ProgramCall) -> Findings:
    options = Options(call.args[1:], "--pathspec-from-file")
    if options.has("--hard --merge --keep"):
        yield never(_("A hard reset erases work, so it is the owner's alone; undo with a new commit."))
    yield from _check_change(call, options)
    paths = list(options.operands)
    named_first = len(paths) > len(options.after_dashes or ())
    if named_first and not _names_file(call, paths[0]):
        revision = paths.pop(0)
        if not paths and revision not in ("HEAD", "@") and UNKNOWN not in revision:
            yield never(
                _(
                    "Resetting to %(revision)s drops commits from the branch; to unstage a file, use `git"
                    " restore --staged`."
                ),
                revision=revision,
            )
        elif UNKNOWN in revision:
            yield opaque(_("An argument of git is not known until the line runs"))
    yield from protect_owner_files(call, paths or [":/"], call.rules.owner_staged, _("unstage"))


def _restore(call: ProgramCall) -> Findings:
    options = Options(call.args[1:], "-s --source --pathspec-from-file")
    yield from _check_change(call, options)
    if options.has("-S --staged") and not options.has("-W --worktree --no-staged"):
        yield from protect_owner_files(call, options.operands, call.rules.owner_staged, _("unstage"))
    elif call.rules.mode == "direct":
        yield OVERWRITES_EDITS
    else:
        yield from _overwrite(call, options.operands)


def _checkout(call: ProgramCall) -> Findings:
    if call.rules.mode == "direct":
        yield OVERWRITES_EDITS
    options = Options(call.args[1:], "-b -B --orphan --pathspec-from-file")
    words = options.operands
    restores = options.after_dashes or len(words) > 1 or options.has("--ours --theirs")
    restores = restores or (options.after_dashes is None and words and _names_file(call, words[0]))
    if options.has("-b -B -t -d --orphan --detach --track") or not (restores or options.hides_option):
        yield never(_("A job stays on its branch; to restore a file, use `git restore FILE`."))
    yield from _check_change(call, options)
    yield from _overwrite(call, options.after_dashes or words)


def _clean(call: ProgramCall) -> Findings:
    if call.rules.mode == "direct":
        yield OVERWRITES_EDITS
    options = Options(call.args[1:], "-e --exclude")
    yield from check_hidden_options(options)
    if not options.has("-n --dry-run") or options.has("--no-dry-run"):
        yield from _check_change(call, options)
        yield from only_never(_overwrite(call, options.operands or ["."]))
        yield unlisted(_("`git clean` deletes files that are not named; use `rm` with their names."))


def _rm(call: ProgramCall) -> Findings:
    options = Options(call.args[1:], "--pathspec-from-file")
    yield from _check_change(call, options)
    yield from protect_owner_files(call, options.operands, call.rules.owner_dirty, _("remove"))
    if not options.has("--cached"):
        yield from _overwrite(call, options.operands)
        for word in options.operands:
            yield from call.paths.disables_hook(word, call.cwd)


def _mv(call: ProgramCall) -> Findings:
    options = Options(call.args[1:])
    yield from _check_change(call, options)
    touched = [word for pair in files.transfers(call, options) for word in pair]
    yield from protect_owner_files(call, touched, call.rules.owner_dirty, _("move"))
    yield from files.move(call.running(call.args))


def _merge(call: ProgramCall) -> Findings:
    options = Options(call.args[1:], "-m -F -s -X --message --file --strategy --strategy-option")
    yield from _check_change(call, options)
    yield from call.read(options.values("-F --file"))
    base = call.rules.base_branch
    is_base = options.operands in ([base], [f"refs/heads/{base}"])
    pushed = call.rules.pushed_branch
    is_pushed = pushed and re.fullmatch(rf"{re.escape(pushed)}(-[0-9a-f]{{8}})?", " ".join(options.operands))
    of_base = (is_base or is_pushed) and not options.has("-s --strategy")
    resumes_merge = not options.operands and options.has("--abort --continue --quit")
    if call.rules.mode != "worktree" or not (of_base or resumes_merge):
        yield unlisted(_("Only a worktree job may merge, and only its base branch."))


def _revert(call: ProgramCall) -> Findings:
    options = Options(call.args[1:], "-m -X --mainline --strategy --strategy-option")
    yield from _check_change(call, options)
    if call.rules.mode != "direct":
        yield from not_listed(call)
    elif options.has("--abort --skip --continue"):  # These reset or commit the whole index.
        yield from protect_owner_files(call, [":/"], call.rules.owner_staged, _("take in"))


def _apply(call: ProgramCall) -> Findings:
    options = Options(call.args[1:], "-p -C --directory --exclude --include")
    yield from check_hidden_options(options)
    yield from call.read(options.operands)
    if not options.has("--check --stat --numstat --summary") or options.has("--apply"):
        yield from in_workspace(call)
        yield from not_listed(call)


SUBCOMMANDS: dict[str, Judge] = {
    "add": _add,
    "stage": _add,
    "commit": _commit,
    "reset": _reset,
    "restore": _restore,
    "checkout": _checkout,
    "clean": _clean,
    "rm": _rm,
    "mv": _mv,
    "merge": _merge,
    "revert": _revert,
    "apply": _apply,
}
