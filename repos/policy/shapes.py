"""Validates and matches a repo's `allow` shapes, and suggests a narrow one for a refused command."""

import fnmatch
import os
import re
import shlex
from functools import lru_cache

from ccbridge.core.phrases import gettext_noop as _
from repos.policy import toolchains
from repos.policy.calls import ProgramCall
from repos.policy.paths import Zone, within
from repos.policy.presets import PREFIX, TOOLCHAINS
from repos.policy.variables import ASSIGNMENT
from repos.policy.verdicts import UNKNOWN, UNSEEN, Findings, Opaque, quoted, unlisted

MAX_SHAPE = 500
PLAIN_WORD = re.compile(r"\w[\w.:+-]*")
INTERPRETER = re.compile(
    r"(python|pypy|node|nodejs|ruby|perl|php|lua|luajit|rscript|julia|tsx|ts-node|sh|bash|zsh|dash"
    r"|ksh|fish|pwsh|osascript|swift|java|tclsh)[\d.]*"
)
RUNNERS = frozenset({"uv", "poetry", "pipenv", "pdm", "hatch", "pixi", "bundle"})
# For these the first argument decides what happens, so a shape always holds it.
WITH_SUBCOMMANDS = RUNNERS | frozenset(
    "git npm pnpm yarn bun deno cargo go pip pip3 dotnet gem mvn gradle composer".split()
)
WIDE_SUBCOMMANDS = frozenset(
    "exec x dlx eval tool shell repl config publish login submodule difftool mergetool clone init"
    " archive bundle format-patch update-index read-tree checkout-index".split()
)
WIDE_MODULES = frozenset("pip code pdb runpy timeit cProfile profile trace http.server".split())
# Whatever follows, these can run anything, write anywhere, reach the network or end processes.
WIDE_PROGRAMS = frozenset(
    "npx uvx pipx bunx pnpx source . eval exec env xargs watch flock parallel script strace busybox"
    " taskset chrt unbuffer xcrun arch noglob trap alias hash enable shopt printenv open xdg-open"
    " curl wget ssh scp sftp nc ncat socat rsync dd tar unzip install ditto truncate shred chown"
    " chgrp chflags chattr kill pkill killall docker podman kubectl crontab at tmux screen vi vim"
    " nvim ed ex emacs less man expect gdb sqlite3 conda mamba micromamba mise direnv brew apt"
    " apt-get gh claude ccbridge security awk mawk nawk".split()
)


def shape_problem(shape: str) -> str | None:
    """Returns why a shape could never match as its writer means it, or None."""
    example = _("write a command's leading words, as in `uv run python scripts/*`")
    if len(shape) > MAX_SHAPE:
        return _("A shape may be at most %(limit)s characters long.") % {"limit": MAX_SHAPE}
    words = _words(shape)
    if not words or not words[0]:
        return _("The shape is empty or has an unclosed quote; %(example)s.") % {"example": example}
    if shape.strip().startswith("Bash(") or shape.strip().endswith(" :*"):
        return _("%(shape)s is a Claude Code rule; %(example)s.") % {
            "shape": quoted(shape),
            "example": example,
        }
    unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", "", shape.strip())
    if re.search(r"[;&|<>()$`\n\0]", unquoted):
        return _("%(shape)s holds shell syntax, but a shape is one command; %(example)s.") % {
            "shape": quoted(shape),
            "example": example,
        }
    if words[0].startswith(PREFIX) and words not in [preset.shapes for preset in TOOLCHAINS]:
        return _("%(shape)s is no preset; choose one of: %(presets)s.") % {
            "shape": quoted(shape),
            "presets": ", ".join(p.shapes[0] for p in TOOLCHAINS),
        }
    if "\uff0a" in shape:
        return _("%(shape)s has a full-width asterisk; use `*`.") % {"shape": quoted(shape)}
    if ASSIGNMENT.match(words[0]):
        return _("%(shape)s starts with a variable; leave it out, as variables are judged apart.") % {
            "shape": quoted(shape)
        }
    if not words[0].strip("*"):
        return _("%(shape)s would allow every program; %(example)s.") % {
            "shape": quoted(shape),
            "example": example,
        }
    return None


def least_command(shape: str) -> str:
    """Returns the shortest command that a shape stands for: `git push` for `git push*`."""
    return shlex.join(re.sub(r"(?<=[A-Za-z])\*$", "", word) for word in _words(shape))


@lru_cache(maxsize=1024)
def _words(shape: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(shape.replace("\u3000", " ").lstrip("\ufeff")))
    except ValueError:
        return ()


def apply_allow_shapes(call: ProgramCall, findings: Findings) -> Findings:
    """Yields the findings, leaving out the unlisted ones if a shape allows the call."""
    allowed = None
    for finding in findings:
        if finding.kind == "unlisted" and not isinstance(finding, Opaque):
            if allowed is None:
                allowed = not call.rules.planning and _is_allowed(call)
            if allowed:
                continue
        yield finding


def _is_allowed(call: ProgramCall) -> bool:
    rules = call.rules
    return any(_matches(shape, call) for shape in rules.allow) or bool(
        rules.repo_allow.command_rule(call.argv)
    )


def _matches(shape: str, call: ProgramCall) -> bool:
    patterns = _words(shape)
    if patterns[-1:] == ("*",) and len(patterns) > 1:
        patterns = patterns[:-1]  # Any arguments may follow a shape anyway.
    return 0 < len(patterns) <= len(call.argv) and all(
        _word_matches(pattern, word, call, is_program=index == 0)
        for index, (pattern, word) in enumerate(zip(patterns, call.argv, strict=False))
    )


def _word_matches(pattern: str, word: str, call: ProgramCall, *, is_program: bool) -> bool:
    if UNKNOWN in word:
        return False
    if pattern == "*" or pattern.startswith("-") or "://" in pattern:
        return _wildcard(pattern, word)
    if is_program and ("/" not in pattern or "/" not in word):
        if os.path.isabs(pattern):  # `/usr/bin/make` reaches here as `make`.
            return os.path.basename(pattern) == word
        return "/" not in word and _wildcard(pattern, word)
    if "/" not in pattern + word and not os.path.isfile(os.path.join(call.paths.workspace, pattern)):
        return _wildcard(pattern, word)
    return not word.startswith("-") and _path_matches(pattern, word, call, is_program=is_program)


def _path_matches(pattern: str, word: str, call: ProgramCall, *, is_program: bool) -> bool:
    if pattern.startswith("~/"):
        pattern = os.path.join(call.paths.home, pattern[2:])
    fixed, star, rest = pattern.partition("*")
    folder, name = os.path.split(fixed) if star else (fixed, "")
    # Programs are often links (`.venv/bin/python`), so those go by the link's own name.
    start = call.paths.resolve(folder, call.paths.workspace, follow=bool(star) or not is_program)
    path = call.paths.resolve(word, call.cwd, follow=not is_program)
    if start is None or path is None:
        return False
    return _wildcard(os.path.join(start, name + star + rest), path) if star else start == path


def _wildcard(pattern: str, word: str) -> bool:
    if "*" not in pattern:
        return pattern == word
    return fnmatch.fnmatchcase(word, re.sub(r"[?\[]", r"[\g<0>]", pattern))


def liftable(findings: Findings) -> Findings:
    """Lets a shape lift a preset's objections, so that adding a preset never allows less."""
    for finding in findings:
        yield from (UNSEEN, unlisted(finding.reason)) if isinstance(finding, Opaque) else (finding,)


def not_listed(call: ProgramCall) -> Findings:
    """Objects to a call that has no rule of its own, unless a preset covers it."""
    if toolchains.covers(call):
        yield from liftable(toolchains.check_arguments(call))
        return
    shape = _suggestion(call)
    named = shape or " ".join(call.argv[:4])
    yield unlisted(_("%(command)s is not among the commands this repo allows."), shape, command=named)


def _suggestion(call: ProgramCall) -> str:
    words = _narrow(call.argv, call)
    shape = shlex.join(words)
    if not words or "*" in shape or not shape.isprintable() or shape_problem(shape):
        return ""
    # A shape's arguments are not checked, so it would open the path that this call names.
    if any(_leaves_roots(word.rpartition("=")[2], call) for word in call.args):
        return ""
    return shape if _matches(shape, call) else ""


def _leaves_roots(word: str, call: ProgramCall) -> bool:
    word = re.sub(r"^-\w(?=/|\.\./)", "", word)
    if not (os.path.isabs(word) or ".." in word.split("/")):
        return False
    return any(call.paths.read(word, call.cwd))


def _narrow(argv: list[str], call: ProgramCall) -> list[str]:
    """Returns the fewest leading words that determine what runs, or an empty list if none do."""
    if not argv:
        return []
    program, name = argv[0], os.path.basename(argv[0]).lower()
    if "/" in program and not (program := _in_workspace(program, call, follow=False)):
        return []
    if name in WIDE_PROGRAMS:
        return []
    if INTERPRETER.fullmatch(name):
        rest = _script(argv[1:], call)
    elif name in WITH_SUBCOMMANDS:
        rest = _subcommand(name, argv[1:], call)
    else:
        is_target = name in ("make", "just") and len(argv) > 1 and PLAIN_WORD.fullmatch(argv[1])
        return [program, argv[1]] if is_target else [program]
    return [program, *rest] if rest else []


def _script(args: list[str], call: ProgramCall) -> list[str]:
    if args[:1] == ["-m"] and len(args) > 1:
        return args[:2] if PLAIN_WORD.fullmatch(args[1]) and args[1] not in WIDE_MODULES else []
    if not args or args[0].startswith("-"):
        return []
    script = _in_workspace(args[0], call, follow=True).removeprefix("./")
    if script == "manage.py":  # It has `shell -c`, which runs anything.
        return [script, args[1]] if args[1:] and "shell" not in args[1] else []
    return [script] if script else []


def _subcommand(name: str, args: list[str], call: ProgramCall) -> list[str]:
    if not args or not PLAIN_WORD.fullmatch(args[0]):
        return []
    if name in RUNNERS and args[0] in ("run", "exec"):
        inner = [] if args[1:2] and args[1].startswith("-") else _narrow(args[1:], call)
        return [args[0], *inner] if inner and not _has_path_checks(inner[0]) else []
    if args[0] in ("run", "run-script", "pip", "lfs", "remote", "notes"):
        return args[:2] if args[1:] and not args[1].startswith("-") else []
    return [] if args[0] in WIDE_SUBCOMMANDS else args[:1]


def _has_path_checks(name: str) -> bool:
    """Returns whether the program has path checks of its own, which it would escape behind a runner."""
    return name in "git rm mv cp ln tee cat sed find chmod touch mkdir timeout time nice".split()


def _in_workspace(word: str, call: ProgramCall, *, follow: bool) -> str:
    path, workspace = call.paths.resolve(word, call.cwd, follow=follow), call.paths.workspace
    if path is None or not within(path, workspace) or call.paths.zone(path) is Zone.DATA:
        return ""
    relative = os.path.relpath(path, workspace)
    return relative if "/" in relative else f"./{relative}"
