"""Works out what a line's variables, substitutions and pipes may hold, so that each value can be judged."""

import fnmatch
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from math import prod

from repos.policy.calls import ProgramCall
from repos.policy.filters import found_by
from repos.policy.options import Options
from repos.policy.readers import READ_COMMANDS
from repos.policy.variables import ASSIGNMENT
from repos.policy.verdicts import FOUND, UNKNOWN
from repos.policy.words import MASK, SLOT, SPLIT, UNKNOWN_BYTE, literal

Values = tuple[str, ...]
Binding = Callable[[bytes], list[bytes]]  # Fills in a word's expansions, which may split it.

UNKNOWN_VALUES: Values = (UNKNOWN,)
MAX_VALUES = 100
MAX_CHOICES = 400
REFERENCE = re.compile(r"\$(?:(\w+)|\{(\w+)(?:(%%?|##?|:-)([^$]{0,50}))?\})")
KEEPS_LINES = frozenset({"sort", "uniq", "head", "tail", "tac", "cat", "cut", "grep", "egrep", "rg"})
GIT_NAMES = frozenset({"ls-files", "merge-base", "rev-parse", "rev-list", "describe", "branch", "tag"})


class Variables:
    """Holds every value that each variable may have by now. A value is added, never replaced."""

    def __init__(self, home: str, in_virtualenv: bool = False) -> None:
        self.home, self.in_virtualenv = home, in_virtualenv
        self.values: dict[str, Values] = {"HOME": (home,)}
        self.outputs: dict[bytes, Values] = {}  # By the text of a `$(…)`.

    def for_new_shell(self) -> "Variables":
        return Variables(self.home, self.in_virtualenv)

    def names(self) -> set[str]:
        return set(self.values)

    def add(self, name: str, values: Iterable[str]) -> None:
        known = dict.fromkeys([*self.values.get(name, ()), *values])
        if len(known) > MAX_VALUES:
            known = dict.fromkeys(os.path.join(os.path.dirname(value), FOUND) for value in known)
        self.values[name] = tuple(known) or ("",)

    def may_be_unset(self, *, keep: set[str]) -> None:
        """Notes that the other variables were set on a path that the line may not have taken."""
        for name in self.names() - keep:
            self.add(name, [""])

    def assign(self, word: str) -> None:
        target, _, value = word.partition("=")
        value = self.home + value[1:] if value == "~" or value.startswith("~/") else value
        is_plain = target.isidentifier() and not value.startswith("~")
        self.add(re.split(r"[+\[]", target)[0], [value if is_plain else UNKNOWN])

    def follow(self, call: ProgramCall) -> None:
        """Records what a built-in command does to the variables."""
        if call.name in ("export", "declare", "typeset", "local", "readonly"):
            for word in filter(ASSIGNMENT.match, call.args):
                self.assign(word)
        elif call.name == "read":
            for name in Options(call.args, "-d -n -N -p -t -u -i").operands:
                self.add(name, call.piped)
        elif call.name in ("source", ".") and call.args and call.args[0].endswith("bin/activate"):
            self.in_virtualenv = True
        elif call.name in ("unset", "printf", "source", ".", "command", "builtin"):
            for name in self.names() & (self.names() if call.name in ("source", ".") else set(call.args)):
                self.add(name, UNKNOWN_VALUES)

    def choices(self, slots: list[bytes], cwd: str) -> Iterator[Binding]:
        """Yields one binding for each combination of the values of a command's expansions."""
        options = {_source(slot): self._values_of(slot, cwd) for slot in slots}
        if prod(map(len, options.values())) > MAX_CHOICES:
            options = dict.fromkeys(options, UNKNOWN_VALUES)
        for values in product(*options.values()):
            chosen = dict(zip(options, values, strict=True))
            yield partial(_bind, [_modified(slot, chosen[_source(slot)]) for slot in slots])

    def _values_of(self, slot: bytes, cwd: str) -> Values:
        if slot.startswith(b"("):
            return tuple(dict.fromkeys(self.outputs.get(slot[1:], ()))) or UNKNOWN_VALUES
        return (cwd,) if _source(slot) == "PWD" else self.values.get(_source(slot), UNKNOWN_VALUES)


def _source(slot: bytes) -> str:
    """Returns the name of the variable that an expansion reads, or else its whole text."""
    reference = REFERENCE.fullmatch(literal(slot))
    return (reference[1] or reference[2]) if reference else literal(slot)


def _modified(slot: bytes, value: str) -> str:
    """Applies `${x%…}`, `${x#…}` or `${x:-…}`."""
    reference = REFERENCE.fullmatch(literal(slot))
    if not reference or not (operator := reference[3]) or UNKNOWN in value:
        return value
    if operator == ":-":
        return value or (UNKNOWN if "~" in reference[4] else reference[4])
    cuts = [(value[:cut], value[cut:]) for cut in range(min(len(value), 500) + 1)]
    pairs = cuts[::-1] if operator[0] == "%" else [(end, start) for start, end in cuts]
    kept = [rest for rest, removed in pairs if fnmatch.fnmatchcase(removed, reference[4])] or [value]
    result = kept[-1 if len(operator) == 2 else 0]
    return result + FOUND if FOUND in value and FOUND not in result else result


def _bind(values: list[str], word: bytes) -> list[bytes]:
    is_assignment = ASSIGNMENT.match(literal(word))

    def fill(slot: re.Match[bytes]) -> bytes:
        value = values[int(slot[2])].encode(errors="replace")
        if slot[1] == b"1" or is_assignment:
            return value.translate(MASK)
        # Bash splits and globs an unquoted value, but leaves its braces and `~` alone.
        value = re.sub(rb"[{},~]", lambda special: special[0].translate(MASK), value)
        return re.sub(rb"\s+", b"\xf7", value).replace(UNKNOWN_BYTE, UNKNOWN_BYTE + SPLIT)

    parts = SLOT.sub(fill, word).split(b"\xf7")
    return [part for part in parts if part or (len(parts) == 1 and b"\xf50" not in word)]


def printed_by(call: ProgramCall) -> Values:
    """Returns values that stand for the words that a command prints."""
    name, reader = call.name, READ_COMMANDS.get(call.name)
    options = Options(call.args, f"{reader.valued} {reader.reads}" if reader else "")
    paths = options.operands[bool(reader and reader.pattern and not options.has(reader.pattern)) :]
    match name:
        case "cd" | "true" | "set":
            return ()
        case "pwd":
            return (call.cwd,)
        case "seq" | "nproc" | "wc" | "date" if not any("/" in word for word in call.args if word[:1] == "+"):
            return ("1",) if name != "date" else (FOUND,)
        case "mktemp" if not paths and options.only("-d"):
            return (os.path.join(call.paths.workspace, "mktemp"),)
        case "basename" | "dirname" | "realpath" if paths and UNKNOWN not in paths[0]:
            return (_path_part(call, paths),)
        case "find" if not {"-printf", "-exec", "-execdir", "-ls"} & set(call.args):
            return tuple(found_by(call.args))
        case "git":
            return _printed_by_git(call)
        case "ls":
            return tuple(
                FOUND if _is_folder(call, path) and not options.has("-d") else path for path in paths or "."
            )
        case "grep" | "egrep" | "rg" if options.has("-l -L --files --files-with-matches"):
            return tuple(f"{path}/{FOUND}" if _is_folder(call, path) else path for path in paths or ".")
        case "xargs" if "grep" in call.args and {"-l", "-L"} & set(call.args):
            return call.piped
    keeps_lines = name in KEEPS_LINES and not paths and not options.has("-o" if "grep" in name else "")
    return call.piped if keeps_lines or call.argv == ["tr", "\\n", " "] else UNKNOWN_VALUES


def _is_folder(call: ProgramCall, word: str) -> bool:
    path = call.paths.resolve(word, call.cwd)
    return path is not None and not os.path.isfile(path)


def _path_part(call: ProgramCall, paths: list[str]) -> str:
    path = paths[0].rstrip("/") or "/"
    if call.name == "realpath":
        return call.paths.resolve(path, call.cwd) or UNKNOWN
    if call.name == "basename":
        return os.path.basename(path).removesuffix("".join(paths[1:2]))
    return path if FOUND in path else os.path.dirname(path) or "."


def _printed_by_git(call: ProgramCall) -> Values:
    subcommand, *rest = [word for word in call.args if word != "--no-pager"] or [""]
    if {"--git-dir", "--absolute-git-dir", "--git-common-dir", "--git-path", "core.hooksPath"} & set(rest):
        return (os.path.join(call.paths.workspace, ".git", FOUND),)
    if rest == ["--show-toplevel"]:
        return (call.paths.workspace,)
    lists = re.compile(r"--name-only|-l|--files-with-matches|--(format|pretty)=(format:)?%[hH]")
    return (FOUND,) if subcommand in GIT_NAMES or any(map(lists.fullmatch, rest)) else UNKNOWN_VALUES
