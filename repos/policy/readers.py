"""Judges the programs and shell built-ins that only read, apart from the options named here."""

import re
from dataclasses import dataclass

from ccbridge.core.phrases import gettext_noop as _
from repos.policy.calls import Judge, ProgramCall
from repos.policy.options import Options
from repos.policy.variables import judge_assignment
from repos.policy.verdicts import UNKNOWN, Findings, opaque, unlisted


@dataclass(frozen=True)
class ReadCommand:
    """Describes a program whose operands are files to read. Each text field lists options."""

    valued: str = ""  # With a value that is no path.
    reads: str = ""  # With a path to read.
    writes: str = ""  # With a path to write.
    unlisted: str = ""  # That run a program, or reach files we cannot see.
    pattern: str = ""  # If set: the first operand is a pattern, unless one of these is given.
    reads_cwd: bool = False  # With no operand, it reads the current folder.
    second_is_output: bool = False

    def __call__(self, call: ProgramCall) -> Findings:
        options = Options(call.args, f"{self.valued} {self.reads} {self.writes}")
        paths = options.operands
        if self.pattern and not options.has(self.pattern):
            paths = paths[1:]
        if options.has(self.unlisted):
            yield unlisted(_("%(program)s with these options does more than read."), program=call.name)
        if any(UNKNOWN in name for name, _ in options.given):
            yield opaque(_("An option is not known until the line runs"))
        yield from call.write(options.values(self.writes))
        if self.second_is_output:
            yield from call.write(paths[1:])
        yield from call.read(options.values(self.reads))
        yield from call.read(paths or ["."] * self.reads_cwd)


GREP = ReadCommand(
    valued="-e -m -A -B -C -d -D --regexp --max-count --after-context --before-context --context"
    " --include --exclude --exclude-dir --label",
    reads="-f --file --exclude-from",
    pattern="-e -f --regexp --file",
    reads_cwd=True,
)
RIPGREP = ReadCommand(
    valued="-e -g -t -T -m -A -B -C -M -j -r -d -E --regexp --glob --iglob --type --type-not --color"
    " --max-count --max-depth --context --after-context --before-context --replace --sort",
    reads="-f --file --ignore-file",
    unlisted="--pre --hostname-bin",
    pattern="-e -f --regexp --file --files",
    reads_cwd=True,
)
PLAIN = (
    "cat tac rev nl paste comm cmp expand unexpand fold fmt strings hexdump realpath readlink df"
    " md5 md5sum sha1sum sha256sum sha512sum b2sum cksum zcat bzcat xzcat zipinfo"
)
READ_COMMANDS: dict[str, ReadCommand] = {
    **dict.fromkeys(PLAIN.split(), ReadCommand()),
    **dict.fromkeys(["head", "tail"], ReadCommand("-n -c --lines --bytes")),
    **dict.fromkeys(["grep", "egrep", "fgrep", "zgrep"], GREP),
    "rg": RIPGREP,
    "ls": ReadCommand("-I --ignore --time-style", reads_cwd=True),
    "tree": ReadCommand("-L -I -P", writes="-o", unlisted="-R", reads_cwd=True),
    "du": ReadCommand("-d --max-depth --exclude", reads="-X", unlisted="--files0-from", reads_cwd=True),
    "wc": ReadCommand(unlisted="--files0-from"),
    "stat": ReadCommand("-c --format --printf"),
    "file": ReadCommand("-F", reads="-m", unlisted="-C -f --compile --files-from"),
    "cut": ReadCommand("-d -f -c -b --delimiter --fields --output-delimiter"),
    "paste": ReadCommand("-d --delimiters"),
    "column": ReadCommand("-s -c -o"),
    "join": ReadCommand("-t -1 -2 -j -o -e -a -v"),
    "od": ReadCommand("-A -t -N -j"),
    "shasum": ReadCommand("-a"),
    "base64": ReadCommand("-w", writes="-o --output"),
    "iconv": ReadCommand("-f -t --from-code --to-code", writes="-o --output"),
    "diff": ReadCommand("-U -C -x -I -L --exclude --label", reads="-X --from-file --to-file --exclude-from"),
    "sort": ReadCommand(
        "-k -t -S --key --field-separator",
        reads="--random-source",
        writes="-o -T --output --temporary-directory",
        unlisted="--compress-program --files0-from",
    ),
    "uniq": ReadCommand("-f -s -w", second_is_output=True),
    "xxd": ReadCommand("-l -s -c -g -o -n", second_is_output=True),
}
# These open no file's contents, so their arguments may be anything.
HARMLESS = (
    "echo true false : pwd test [ basename dirname seq sleep expr tr which type whoami id uname"
    " nproc uptime exit return break continue shift wait popd dirs"
)


def _harmless(call: ProgramCall) -> Findings:
    yield from ()


def _cd(call: ProgramCall) -> Findings:
    target = next(iter(Options(call.args).operands), str(call.rules.home))
    if target != "-":
        yield from call.read([target])


def _date(call: ProgramCall) -> Findings:
    options = Options(call.args, "-d -r -f -v --date --reference --file", attached="-I")
    sets_clock = any(not word.startswith("+") for word in options.operands) and not options.has("-j")
    if sets_clock or options.has("-s --set"):
        yield unlisted(_("`date` with these arguments sets the clock."))
    if not options.has("-j"):
        yield from call.read(options.values("-f --file"))


def _printf(call: ProgramCall) -> Findings:
    for name in Options(call.args, "-v", leading=True).values("-v"):
        yield from judge_assignment(name, call.rules)


def _read(call: ProgramCall) -> Findings:
    for name in Options(call.args, "-d -n -N -p -t -u -i").operands:
        yield from judge_assignment(name, call.rules)


def _declare(call: ProgramCall) -> Findings:
    options = Options(call.args)
    if not options.operands or not options.only("-a -A -r -x -v"):
        yield unlisted(_("%(program)s is allowed only for plain variables, by name."), program=call.name)
    previous = ""
    for word in options.operands:
        if not (word == UNKNOWN and UNKNOWN in previous):  # An assignment's value is not split.
            yield from judge_assignment(word, call.rules)
        previous = word


def _printenv(call: ProgramCall) -> Findings:
    if not call.args or any(re.search(r"KEY|TOKEN|SECRET|PASS|AUTH|^-|\0", name) for name in call.args):
        yield unlisted(_("`printenv` may print secrets; name plain variables."))


def _set(call: ProgramCall) -> Findings:
    options = Options(["-" + word[1:] if word[:1] == "+" else word for word in call.args], "-o")
    named = set(options.values("-o")) <= {"pipefail", "errexit", "nounset", "xtrace"}
    if not (call.args and named and options.only("-e -u -x -v -o -E")):
        yield unlisted(_("`set` is allowed only with -e, -u, -x and -o pipefail."))


PROGRAMS: dict[str, Judge] = {
    **READ_COMMANDS,
    **dict.fromkeys(HARMLESS.split(), _harmless),
    **dict.fromkeys(["export", "declare", "typeset", "local", "readonly", "unset"], _declare),
    "cd": _cd,
    "pushd": _cd,
    "date": _date,
    "printf": _printf,
    "printenv": _printenv,
    "read": _read,
    "set": _set,
}
