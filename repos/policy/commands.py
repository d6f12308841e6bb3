"""Judges one simple command: finds the program, takes wrappers off, and applies the shapes."""

import os
import re

from repos.policy import files, filters, git, readers
from repos.policy.calls import Judge, ProgramCall
from repos.policy.options import Options
from repos.policy.shapes import apply_allow_shapes, not_listed
from repos.policy.variables import ASSIGNMENT, judge_assignment
from repos.policy.verdicts import UNKNOWN, Findings, never, only_never, opaque, quoted, unlisted

SYSTEM_FOLDERS = frozenset(
    {"", "/bin", "/usr/bin", "/sbin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin"}
)
FORBIDDEN = {
    **dict.fromkeys(["sudo", "sudoedit", "su", "doas", "pkexec"], "acts as another user"),
    **dict.fromkeys(
        ["launchctl", "systemctl", "service", "shutdown", "reboot", "halt", "poweroff"],
        "controls the machine's services, which are the owner's",
    ),
    **dict.fromkeys(
        ["nohup", "setsid", "disown", "coproc", "daemonize", "systemd-run"],
        "leaves a process behind; run the command in the foreground with a timeout",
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
XARGS_VALUED = (
    "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars --process-slot-var"
)


def judge_call(call: ProgramCall) -> Findings:
    if not call.argv:
        return
    if UNKNOWN in call.name:
        yield opaque("A command's name is not known until the line runs")
        return
    folder, name = os.path.split(call.name)
    if folder in SYSTEM_FOLDERS and name == name.lower():
        call = call.running([name, *call.args])
        yield from apply_allow_shapes(call, _by_name(call))
    else:
        # `./git` may be anything, the real git included; so may `Git`, on a Mac.
        yield from only_never(_by_name(call.running([name.lower(), *call.args])))
        yield from apply_allow_shapes(call, not_listed(call))


def _by_name(call: ProgramCall) -> Findings:
    if call.name in FORBIDDEN:
        yield never(f"{quoted(call.name)} {FORBIDDEN[call.name]}.")
    elif judge := PROGRAMS.get(call.name):
        yield from judge(call)
    else:
        if call.name.startswith("git-"):
            yield from only_never(git.judge(call.running(["git", call.name[4:], *call.args])))
        elif call.args and LAUNCHER.fullmatch(" ".join(call.argv[:2])):
            yield from only_never(_launched(call))
        yield from only_never(files.outputs_of_known_tools(call))
        yield from not_listed(call)


def _launched(call: ProgramCall) -> Findings:
    """Judges the first word that is a known program, since each launcher has options of its own."""
    start = 2 if call.args[0] in ("run", "exec") else 1
    takes_text = call.name in ("watch", "flock", "parallel", "script", "trap", "npx")
    for index in range(start, len(call.argv)):
        word = call.argv[index]
        name = os.path.basename(word)
        if name in PROGRAMS or name in FORBIDDEN:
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
        yield from judge_assignment(words[count])
        count += 1
    yield from judge_call(call.running(words[count:], cwd))


def _env(call: ProgramCall) -> Findings:
    options = Options(call.args, "-u -C -S -P -a --unset --chdir --split-string --argv0", leading=True)
    words = options.operands[options.operands[:1] == ["-"] :]
    if words != options.operands or not options.only("-u --unset -C --chdir -0 -v"):
        yield opaque("`env` with these options changes what runs")
    for name in options.values("-u --unset"):
        yield from judge_assignment(name)
    for text in options.values("-S --split-string"):
        yield from call.run_script(" ".join([text, *words]), call.cwd)
    cwd = call.cwd
    for folder in options.values("-C --chdir"):
        yield from call.read([folder])
        cwd = call.paths.resolve(folder, call.cwd) or UNKNOWN
    if not words:
        yield unlisted("`env` alone prints the whole environment, which may hold secrets.")
    yield from _with_assignments(call, words, cwd)


def _xargs(call: ProgramCall) -> Findings:
    options = Options(call.args, XARGS_VALUED, attached="-i -e -l", leading=True)
    yield from call.read(options.values("-a --arg-file"))
    words = options.operands or ["echo"]
    if options.has("-I -J -i --replace"):
        mark = next(iter(options.values("-I -J -i --replace")), "") or "{}"
        words = [word.replace(mark, UNKNOWN) for word in words]
    yield from judge_call(call.running([*words, UNKNOWN]))


def _shell(call: ProgramCall) -> Findings:
    args = ["-" + word[1:] if word.startswith("+") else word for word in call.args]
    options = Options(args, "-o -O --rcfile --init-file", leading=True)
    if options.has("-c") and options.operands:
        if not options.only("-c -e -u -x -v -l -o --login --norc --noprofile"):
            yield opaque(f"{quoted(call.name)} with these options changes what runs")
        yield from call.run_script(options.operands[0], call.cwd)
        return
    if call.stdin is not None:
        yield from only_never(call.run_script(call.stdin, call.cwd))
    yield from not_listed(call)


def _eval(call: ProgramCall) -> Findings:
    yield opaque("`eval` builds its command as the line runs")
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
