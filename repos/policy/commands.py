"""Judges one simple command: finds the program, takes wrappers off, and applies the shapes."""

import os
import re
from dataclasses import replace

from ccbridge.core.phrases import gettext_noop as _
from repos.policy import denied, files, filters, forges, git, readers, toolchains, utilities
from repos.policy.calls import Judge, ProgramCall
from repos.policy.options import Options
from repos.policy.presets import is_among
from repos.policy.shapes import INTERPRETER, WIDE_PROGRAMS, apply_allow_shapes, liftable, not_listed
from repos.policy.variables import ASSIGNMENT, judge_assignment
from repos.policy.verdicts import (
    FOUND,
    SKIPS_HOOKS,
    UNKNOWN,
    UNSEEN,
    Findings,
    forbidden,
    only_never,
    opaque,
    unlisted,
)

SYSTEM_FOLDERS = frozenset(
    {"", "/bin", "/usr/bin", "/sbin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin"}
)
FORBIDDEN = {
    **dict.fromkeys(["sudo", "sudoedit", "su", "doas", "pkexec"], _("acts as another user")),
    **dict.fromkeys(
        ["launchctl", "systemctl", "service", "shutdown", "reboot", "halt", "poweroff"],
        _("controls the machine's services, which are the owner's"),
    ),
    **dict.fromkeys(
        ["nohup", "setsid", "disown", "coproc", "daemonize", "systemd-run"],
        _("leaves a process behind; run the command in the foreground with a timeout"),
    ),
}
# Wrappers that change nothing we judge: options with a value, and operands before the command.
WRAPPERS = {
    "timeout": ("-s -k --signal --kill-after", 1),
    "gtimeout": ("-s -k --signal --kill-after", 1),
    "time": ("-f -o --format --output", 0),
    "nice": ("-n --adjustment", 0),
    "ionice": ("-c -n --class --classdata", 0),
    "stdbuf": ("-i -o -e --input --output --error", 0),
    "caffeinate": ("-t -w", 0),
    "command": ("", 0),
    "builtin": ("", 0),
    "exec": ("-a", 0),
}
SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
# These need a shape, and a shape must not carry a forbidden command in with it.
LAUNCHER = re.compile(
    r"(uv|poetry|pipenv|pdm|hatch|pixi|conda|mamba|micromamba) run|(npm|pnpm|yarn|bundle|mise|direnv) exec"
    r"|(uvx|npx|watch|flock|parallel|script|strace|taskset|chrt|unbuffer|busybox|xcrun|arch"
    r"|noglob|trap|if|then|else|elif|while|until|do|!|\{) .*"
)
LAUNCHER_VALUED = frozenset(
    "-p -n -e -o -w --with --project --directory --python --group --extra --env-file --package"
    " --name --prefix --from".split()
)
HOOK_MANAGERS = ("pre-commit", "pre_commit", "prek", "husky", "lefthook")
# These have a help page for each subcommand. Other wide programs would take such a word for a host or a file.
HELP_BY_SUBCOMMAND = (
    "systemctl launchctl docker podman kubectl gh brew apt apt-get conda pipx claude ccbridge"
)
XARGS_VALUED = (
    "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars --process-slot-var"
)


def judge_call(call: ProgramCall) -> Findings:
    if not call.argv:
        return
    if UNKNOWN in call.name or FOUND in call.name:
        yield opaque(_("A command's name is not known until the line runs"))
        return
    folder, name = os.path.split(call.name)
    if call.rules.deny:
        yield from denied.judge(call, is_known=name in PROGRAMS)
    if _runs_unseen_text(call):
        yield UNSEEN
    if folder in SYSTEM_FOLDERS and name == name.lower():
        call = call.running([name, *call.args])
        if not _asks_for_help(call):
            yield from apply_allow_shapes(call, _by_name(call))
    else:
        # `./git` may be anything, the real git included; so may `Git`, on a Mac.
        yield from only_never(_by_name(call.running([name.lower(), *call.args])))
        yield from apply_allow_shapes(call, _by_preset(call))


def _asks_for_help(call: ProgramCall) -> bool:
    *words, last = call.args or [""]
    if not words:
        return last in ("--help", "--version", "-version")
    acts_on_words = call.name in {*PROGRAMS, *FORBIDDEN, *WIDE_PROGRAMS} or INTERPRETER.fullmatch(call.name)
    if last != "--help" or (acts_on_words and not is_among(call.name, HELP_BY_SUBCOMMAND)):
        return False
    passes_it_on = {"run", "run-script", "exec", "x", "dlx"} & set(words[:-1])
    return not passes_it_on and all(re.fullmatch(r"[a-z][a-z-]*", word) for word in words)


def _by_name(call: ProgramCall) -> Findings:
    if call.name in FORBIDDEN:
        yield forbidden(call.name, FORBIDDEN[call.name])
    elif call.name in HOOK_MANAGERS and "uninstall" in call.args:
        yield SKIPS_HOOKS
    elif judge := PROGRAMS.get(call.name):
        yield from judge(call)
    else:
        if call.name.startswith("git-"):
            yield from only_never(git.judge(call.running(["git", call.name[4:], *call.args])))
        elif call.name in forges.PROGRAMS:
            yield from forges.judge(call)
        elif call.args and LAUNCHER.fullmatch(" ".join(call.argv[:2])):
            yield from only_never(_launched(call))
        yield from only_never(files.outputs_of_known_tools(call))
        yield from _by_preset(call)


def _by_preset(call: ProgramCall) -> Findings:
    is_outside = "/" in call.name and not toolchains.is_own(call, call.name)
    if call.rules.presets and call.name in utilities.PROGRAMS:
        yield from liftable(utilities.PROGRAMS[call.name](call))
    elif not is_outside and (inner := toolchains.launched_by_runner(call)):
        yield from liftable(toolchains.check_arguments(call.running(call.argv[: -len(inner)])))
        yield from liftable(_behind_runner(call, inner))
    else:
        yield from not_listed(call)


def _behind_runner(call: ProgramCall, inner: list[str]) -> Findings:
    """Judges what `uv run`, `npx` or `python -m` starts. A name with no rule is the project's own program."""
    name, is_module = toolchains.tool_name(inner[0]), toolchains.tool_name(call.name) == "python"
    has_rule = name in HOOK_MANAGERS or (name in {*PROGRAMS, *FORBIDDEN, *WIDE_PROGRAMS} and not is_module)
    fetches = {"npx", "uvx", "pipx", "pnpx", "bunx", "dlx", "x", "tool"} & set(call.argv[: -len(inner)])
    is_installed = {"--no-install", "--no", "--offline"} & set(call.args) or any(
        os.path.exists(f"{folder}/node_modules/.bin/{name}")
        for folder in (call.cwd, call.paths.workspace)
        if UNKNOWN not in folder + name
    )
    started = replace(call, argv=inner, in_virtualenv=call.in_virtualenv or "/" in call.name or not is_module)
    if has_rule or toolchains.is_known(name) or UNKNOWN in name or (fetches and not is_installed):
        yield from judge_call(started)
    else:
        yield from toolchains.check_arguments(call.running(["", *inner]))


def _runs_unseen_text(call: ProgramCall) -> bool:
    """Returns whether a shell reads its script from a pipe, or a launcher's command is not known yet."""
    if os.path.basename(call.name) not in (*SHELLS, "source", "."):
        return bool(LAUNCHER.fullmatch(" ".join(call.argv[:2]))) and UNKNOWN in "".join(call.args)
    options = Options(call.args, "-o -O --rcfile --init-file", leading=True)
    script = "-" if options.has("-s") else next(iter(options.operands), "-")
    return UNKNOWN in script or (
        call.stdin is None and (script == "-" or script.startswith(("/dev/", "/proc/")))
    )


def _launched(call: ProgramCall) -> Findings:
    """Judges the first word that is a known program, since each launcher has options of its own."""
    start = 2 if call.args[0] in ("run", "exec") else 1
    takes_text = call.name in ("watch", "flock", "parallel", "script", "trap", "npx")
    for index in range(start, len(call.argv)):
        word = call.argv[index]
        name = os.path.basename(word)
        if name in PROGRAMS or name in FORBIDDEN or name in forges.PROGRAMS:
            yield from judge_call(call.running(call.argv[index:]))
            return
        if takes_text and " " in word:
            yield from call.run_script(word, call.cwd)
        elif not takes_text and not word.startswith("-") and not _is_value(call, index):
            return  # The launched program is another one, and the rest are its arguments.


def _is_value(call: ProgramCall, index: int) -> bool:
    return call.argv[index - 1] in LAUNCHER_VALUED or call.argv[index][:1].isdigit()


def _wrapper(call: ProgramCall) -> Findings:
    valued, skipped = WRAPPERS[call.name]
    options = Options(call.args, valued, leading=True)
    if call.name == "command" and options.has("-v -V"):
        return
    if call.name == "time":
        yield from call.write(options.values("-o --output"))
    yield from _with_assignments(call, options.operands[skipped:])


def _with_assignments(call: ProgramCall, words: list[str], cwd: str | None = None) -> Findings:
    count = 0
    while count < len(words) and ASSIGNMENT.match(words[count]):
        count += 1
    for word in words[:count]:
        yield from judge_assignment(word, call.rules, words[count:])
    yield from judge_call(call.running(words[count:], cwd))


def _env(call: ProgramCall) -> Findings:
    options = Options(call.args, "-u -C -S -P -a --unset --chdir --split-string --argv0", leading=True)
    words = options.operands[options.operands[:1] == ["-"] :]
    if words != options.operands or not options.only("-u --unset -C --chdir -0 -v"):
        yield opaque(_("`env` with these options changes what runs"))
    for name in options.values("-u --unset"):
        yield from judge_assignment(name, call.rules, words)
    for text in options.values("-S --split-string"):
        yield from call.run_script(" ".join([text, *words]), call.cwd)
    cwd = call.cwd
    for folder in options.values("-C --chdir"):
        yield from call.read([folder])
        cwd = call.paths.resolve(folder, call.cwd) or UNKNOWN
    if not words:
        yield unlisted(_("`env` alone prints the whole environment, which may hold secrets."))
    yield from _with_assignments(call, words, cwd)


def _xargs(call: ProgramCall) -> Findings:
    options = Options(call.args, XARGS_VALUED, attached="-i -e -l", leading=True)
    yield from call.read(options.values("-a --arg-file"))
    words = options.operands or ["echo"]
    mark = next(iter(options.values("-I -J -i --replace")), "") or "{}"
    for name in [UNKNOWN] if options.has("-a --arg-file") else call.piped:
        replaced = [word.replace(mark, name) for word in words]
        argv = replaced if options.has("-I -J -i --replace") and replaced != words else [*words, name]
        yield from judge_call(replace(call, argv=argv, piped=(UNKNOWN,)))


def _shell(call: ProgramCall) -> Findings:
    args = ["-" + word[1:] if word.startswith("+") else word for word in call.args]
    options = Options(args, "-o -O --rcfile --init-file", leading=True)
    if options.has("-c") and options.operands:
        if not options.only("-c -e -u -x -v -l -o --login --norc --noprofile"):
            yield opaque(_("%(program)s with these options changes what runs"), program=call.name)
        yield from call.run_script(_with_parameters(options.operands[0], options.operands[1:]), call.cwd)
        return
    if options.has("-n") and options.only("-n -v"):  # It only checks the syntax.
        yield from call.read(options.operands)
    elif call.stdin is not None and not options.operands and "scripts" in call.rules.presets:
        yield from liftable(call.run_script(call.stdin, call.cwd))
    else:
        yield from only_never(call.run_script(call.stdin or "", call.cwd))
        yield from not_listed(call)


def _with_parameters(script: str, arguments: list[str]) -> str:
    """Fills in `$1` and the like where that is plain, as in `find -exec sh -c 'wc "$1"' _ {} +`."""
    if re.search(r"\b(shift|set)\b", script):
        return script
    for index, value in enumerate(arguments[:10]):
        if re.fullmatch(rf"[\w./{FOUND}-]+", value):
            script = script.replace(f"${index}", value)
    return script


def _eval(call: ProgramCall) -> Findings:
    yield opaque(_("`eval` builds its command as the line runs"))
    yield from call.run_script(" ".join(call.args), call.cwd)


def _find(call: ProgramCall) -> Findings:
    yield from filters.find(call, judge_call)


PROGRAMS: dict[str, Judge] = {
    **readers.PROGRAMS,
    **files.PROGRAMS,
    **filters.PROGRAMS,
    **dict.fromkeys(WRAPPERS, _wrapper),
    **dict.fromkeys(SHELLS, _shell),
    "env": _env,
    "xargs": _xargs,
    "eval": _eval,
    "find": _find,
    "git": git.judge,
}
