"""Judges the programs that create, change and delete files."""

import os
import re

from ccbridge.core.phrases import gettext_noop as _
from repos.policy.calls import Judge, ProgramCall
from repos.policy.options import Options
from repos.policy.verdicts import UNKNOWN, Findings, only_never, opaque, unlisted

COPY_VALUED = "-t -S --target-directory --suffix"
CHMOD_MODE = re.compile(r"-[rwxXst]+([,+=-].*)?")


def _tee(call: ProgramCall) -> Findings:
    yield from call.write(Options(call.args).operands)


def _touch(call: ProgramCall) -> Findings:
    yield from call.write(Options(call.args, "-d -t -r --date --reference").operands)


def _mkdir(call: ProgramCall) -> Findings:
    yield from call.write(Options(call.args, "-m --mode").operands)


def _rmdir(call: ProgramCall) -> Findings:
    yield from call.write(Options(call.args).operands, follow=False)


def _rm(call: ProgramCall) -> Findings:
    options = Options(call.args)
    if options.hides_option:
        yield opaque(_("An argument of `rm` is not known until the line runs"))
    for word in options.operands:
        yield from call.paths.remove(word, call.cwd)


def _chmod(call: ProgramCall) -> Findings:
    options = Options(["0" if CHMOD_MODE.fullmatch(word) else word for word in call.args], "--reference")
    paths = options.operands if options.has("--reference") else options.operands[1:]
    yield from call.write(paths, tree=options.has("-R --recursive") or options.hides_option)


def transfers(call: ProgramCall, options: Options) -> list[tuple[str, str]]:
    """Pairs each source of a copy, move or link with the path that it ends up at."""
    folders = options.values("-t --target-directory")
    sources = options.operands if folders else options.operands[:-1]
    if not sources:
        return [(word, os.path.basename(word)) for word in options.operands]
    target = folders[-1] if folders else options.operands[-1]
    is_folder = folders or len(sources) > 1 or target.endswith("/")
    is_folder = is_folder or os.path.isdir(call.paths.resolve(target, call.cwd) or "")
    if not is_folder or options.has("-T --no-target-directory"):
        return [(source, target) for source in sources]
    return [(source, os.path.join(target, os.path.basename(source.rstrip("/")))) for source in sources]


def _cp(call: ProgramCall) -> Findings:
    options = Options(call.args, COPY_VALUED)
    if options.has("-l -s --link --symbolic-link --parents") or options.hides_option:
        yield opaque(_("`cp` with these arguments may reach other files than it names"))
    for source, target in transfers(call, options):
        yield from call.read([source])
        yield from call.write([target])
        if source == os.devnull:
            yield from call.paths.disables_hook(target, call.cwd)
        if options.has("-r -R -a --recursive --archive"):
            yield from _copied_tree(call, source, target)


def _copied_tree(call: ProgramCall, source: str, target: str) -> Findings:
    """Checks the protected paths that the source also holds, since a copy merges into its target."""
    origin, destination = call.paths.resolve(source, call.cwd), call.paths.resolve(target, call.cwd)
    if origin is None or destination is None:
        return
    guarded = [os.path.relpath(root, destination) for root, _ in call.paths.roots]
    guarded += [os.path.relpath(path, destination) for path in call.rules.unprotected]
    guarded += [".git", ".mcp.json", ".claude/settings.json", ".claude/settings.local.json"]
    if os.path.basename(destination) == ".claude":
        guarded += ["settings.json", "settings.local.json"]
    for name in guarded:
        if name.split("/")[0] != ".." and os.path.lexists(os.path.join(origin, name)):
            yield from call.write([os.path.join(destination, name)])


def move(call: ProgramCall) -> Findings:
    options = Options(call.args, COPY_VALUED)
    for source, target in transfers(call, options):
        yield from call.paths.move(source, target, call.cwd)
        yield from only_never(call.write([target]))


def _ln(call: ProgramCall) -> Findings:
    options = Options(call.args, COPY_VALUED)
    relative_to_link = options.has("-s --symbolic") and not options.has("-r --relative")
    for source, link in transfers(call, options):
        yield from call.write([link], follow=False)
        if options.has("-f --force"):
            yield from call.paths.disables_hook(link, call.cwd)
        original = os.path.join(os.path.dirname(link), source) if relative_to_link else source
        yield from call.read([original])
        # Later commands on this line are judged before the link exists.
        if any(call.write([original], tree=True)):
            yield unlisted(
                _("A link to %(source)s would be a way to change it; use its own path."), source=source
            )


def outputs_of_known_tools(call: ProgramCall) -> Findings:
    """Checks what some unlisted programs would write, so that a shape cannot expose read-only files."""
    match call.name:
        case "dd":
            yield from call.write(word[3:] for word in call.args if word.startswith("of="))
        case "truncate" | "shred":
            yield from call.write(Options(call.args, "-s -r -n --size --reference").operands)
        case "chown" | "chgrp" | "chflags" | "chattr":
            options = Options(call.args)
            paths = options.operands[1:] or options.operands
            yield from call.write(paths, tree=options.has("-R --recursive"))
        case "install" | "rsync" | "ditto":
            yield from call.write(Options(call.args, "-m -o -g -e --exclude --include").operands[1:][-1:])
        case "ffmpeg" if len(call.args) > 2 and "-i" in call.args[:-2]:
            if not call.args[-1].startswith(("-", UNKNOWN, "pipe:")) and call.args[-2] != "-i":
                yield from call.write(call.args[-1:])


PROGRAMS: dict[str, Judge] = {
    "tee": _tee,
    "touch": _touch,
    "mkdir": _mkdir,
    "rmdir": _rmdir,
    "rm": _rm,
    "unlink": _rm,
    "chmod": _chmod,
    "cp": _cp,
    "mv": move,
    "ln": _ln,
}
