"""Judges the programs that take a script of their own: sed, awk, jq and find."""

import os
import re
from collections import deque
from itertools import dropwhile, takewhile

from ccbridge.core.phrases import gettext_noop as _
from repos.policy.calls import Judge, ProgramCall
from repos.policy.options import Options
from repos.policy.shapes import liftable
from repos.policy.variables import ASSIGNMENT
from repos.policy.verdicts import FOUND, UNKNOWN, Findings, opaque, unlisted

SED_ADDRESS = r"(?:[\d$~+]+|/(?:[^/\\\n]|\\.)*/[IM]*)"
SED_PART = r"(?:(?!(?P=mark))[^\\\n]|\\.)*(?P=mark)"
SED_COMMAND = re.compile(
    rf"""[\s;]*(?![\s;]) (?:{SED_ADDRESS} (?:\s*,\s*{SED_ADDRESS})?)? [\s!]*
    (?: [sy](?P<mark>[^\\\n]) {SED_PART} {SED_PART} [gpiImM\d]*
      | [wW][ \t]*(?P<write>[^\n]+) | [rR][ \t]*(?P<read>[^\n]+)
      | [aic](?:[^\\\n]|\\.)* | \#[^\n]* | [:btT][ \t]*\w* | [qQl][ \t]*\d*
      | [{{}}=dDgGhHnNpPxzF] | \Z )""",
    re.S | re.X,
)
AWK_LITERAL = re.compile(r'"(?:[^"\\\n]|\\.)*"?|(?<=[~(,!])\s?/(?:[^/\\\n]|\\.)*/?')
AWK_SIDE_EFFECTS = re.compile(r"system|getline|ARGV|@(?:load|include|\w+\s*\()")
FIND_RUNS = frozenset({"-exec", "-execdir", "-ok", "-okdir"})
FIND_WRITES = frozenset({"-fprint", "-fprint0", "-fprintf", "-fls"})
FIND_VALUED = re.compile(r"-(i?(name|path|regex|wholename)|printf|type|size|[acm](time|min)|newer\w*)")


def _sed(call: ProgramCall) -> Findings:
    args = list(call.args)
    if "-i" in args[:-1] and args[args.index("-i") + 1] == "":  # The BSD way to say "no backup".
        del args[args.index("-i") + 1]
    options = Options(args, "-e -f -l --expression --file --line-length", attached="-i -I")
    scripts, paths = options.values("-e --expression"), options.operands
    if options.has("-f --file"):
        yield unlisted(_("A sed script in a file may write files or run commands."))
    elif not scripts:
        scripts, paths = paths[:1], paths[1:]
    yield from (call.write if options.has("-i -I --in-place") else call.read)(paths)
    if any("/" in suffix for suffix in options.values("-i -I --in-place")):
        yield opaque(_("The backup's name is a path"))
    yield from _sed_script(call, "\n".join(scripts))


def _with_values(call: ProgramCall, script: str) -> str:
    """Takes the unknown parts of a script for plain values, if the job may run any script anyway."""
    return re.sub(f"[{UNKNOWN}{FOUND}]+", "1" if "scripts" in call.rules.presets else UNKNOWN, script)


def _sed_script(call: ProgramCall, script: str) -> Findings:
    script = _with_values(call, script)
    if UNKNOWN in script:
        yield opaque(_("A sed script is not known until the line runs"))
        return
    position = 0
    while position < len(script):
        command = SED_COMMAND.match(script, position)
        if command is None:
            yield unlisted(_("This sed script may run commands."))
            return
        yield from call.write(filter(None, [command["write"]]))
        yield from call.read(filter(None, [command["read"]]))
        position = command.end()


def _awk(call: ProgramCall) -> Findings:
    options = Options(call.args, "-F -v -f -i --field-separator --assign --file --include", leading=True)
    program, *operands = options.operands or [""]
    program = _with_values(call, program)
    paths = [word for word in operands if not ASSIGNMENT.match(word)]
    if "inplace" in options.values("-i --include"):
        yield from call.write(paths)
    if UNKNOWN in program:
        yield opaque(_("An awk program is not known until the line runs"))
    elif not options.only("-F -v --field-separator --assign") or _awk_has_side_effects(program):
        yield unlisted(_("This awk program may write files or run commands; let it only print."))
    yield from call.read(paths)


def _awk_has_side_effects(program: str) -> bool:
    code = re.sub(r"\\\n|,\s+|\|\||>=", " ", AWK_LITERAL.sub("0", program))
    printed = (statement.partition("print")[2] for statement in re.split(r"[;}\n]", code))
    return bool(AWK_SIDE_EFFECTS.search(program)) or any(">" in text or "|" in text for text in printed)


def _jq(call: ProgramCall) -> Findings:
    rest, words = deque(call.args), []
    while rest:
        word = rest.popleft()
        if word in ("--arg", "--argjson", "--slurpfile", "--rawfile") and len(rest) > 1:
            _name, value = rest.popleft(), rest.popleft()
            yield from call.read([value] if word.endswith("file") else [])
        else:
            words.append(word)
    options = Options(words, "-L --indent")
    yield from call.read(options.operands[0 if options.has("-f --from-file") else 1 :])


def _find_starts(args: list[str]) -> list[str]:
    rest = dropwhile(lambda word: word in ("-H", "-L", "-P", "-E", "-x", "-s", "--"), args)
    return list(takewhile(lambda word: not word.startswith(("-", "(", "!")), rest)) or ["."]


def found_by(args: list[str]) -> list[str]:
    """Returns paths that stand for what `find` finds. They keep a fixed part of each `-name`."""
    tests = zip(["", *args], args, args[1:], strict=False)
    names = [
        name for before, test, name in tests if test in ("-name", "-iname") and before not in ("!", "-not")
    ]
    # What `-name .git` finds is as protected as `.git` itself, unless it is only there to be pruned.
    endings = [max(re.split(r"[*?]|\[.*\]", name), key=len) for name in names] or [""]
    folder = "" if "-prune" in args and "-o" in args else "/"
    found = [FOUND + (folder if end in names else "") + end for end in endings]
    return [os.path.join(start, name) for start in _find_starts(args) for name in found]


def find(call: ProgramCall, judge_inner: Judge) -> Findings:
    rest, found = deque(call.args), found_by(call.args)
    yield from call.read(_find_starts(call.args))
    while rest:
        word = rest.popleft()
        if word in FIND_RUNS:
            inner: list[str] = []
            while rest and (part := rest.popleft()) != ";" and (part, inner[-1:]) != ("+", ["{}"]):
                inner.append(part)
            yield from _find_runs(call, inner, found, judge_inner, elsewhere=word.endswith("dir"))
        elif word in FIND_WRITES and rest:
            yield from call.write([rest.popleft()])
        elif word == "-delete":
            yield from liftable(judge_inner(call.running(["rm", "--", *found])))
        elif FIND_VALUED.fullmatch(word) and rest:
            rest.popleft()
        elif UNKNOWN in word or word == "-files0-from":
            yield opaque(_("An argument of `find` is not known until the line runs"))


def _find_runs(
    call: ProgramCall, inner: list[str], found: list[str], judge_inner: Judge, *, elsewhere: bool
) -> Findings:
    for path in found:
        argv = [word.replace("{}", path) for word in inner]
        yield from judge_inner(call.running(argv))
        if elsewhere:
            yield from judge_inner(call.running(argv, UNKNOWN))


PROGRAMS: dict[str, Judge] = {"sed": _sed, "gsed": _sed, "awk": _awk, "gawk": _awk, "jq": _jq}
