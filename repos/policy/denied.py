"""Finds the commands that a repo's deny rules forbid, and those that would reach a denied file unnamed.

`PathPolicy` checks the paths that a known program names.
"""

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase

from ccbridge.core.phrases import gettext_noop as _
from repos.policy.calls import ProgramCall
from repos.policy.files import COPY_VALUED
from repos.policy.options import Options
from repos.policy.readers import GREP, READ_COMMANDS, RIPGREP
from repos.policy.repo_rules import EDIT, READ
from repos.policy.verdicts import FOUND, UNKNOWN, Findings, Verdict, denied, never, quoted

_ARCHIVERS = frozenset("tar bsdtar gtar zip 7z 7za rsync scp ditto pax ag ack".split())
_SEES_NAMES_ONLY = frozenset("echo printf ls stat test [ basename dirname realpath readlink wc du".split())
_GIT_VALUED = (
    "-n -e -f -m -o -A -B -C --max-count --skip --grep --author --since --until --output --prefix"
    " --diff-filter"
)
_OWN_VALUED = {"commit": "-m -F --message --file", **dict.fromkeys(["add", "mv", "blame", "annotate"], "")}
_GIT_SUMMARIES = "-s --stat --numstat --shortstat --name-only --name-status --summary --no-patch --quiet"
_GIT_PATCHES = "-p -u -U -c --cc --patch --unified --patch-with-stat --word-diff --color-words"
_GIT_SELECTORS = (
    "-n --max-count --skip --all --branches --tags --remotes --cached --staged --since --until"
    " --grep --author"
)
_EVERY_FILE = ("log", "-z", "--name-only", "--format=", "--all")
_GREP_FILTERS = ("--include", "--exclude", "--exclude-dir")

Skip = Callable[[os.DirEntry[str]], bool]


def judge(call: ProgramCall, *, is_known: bool) -> Findings:
    """Judges a call. The arguments of a program that is not known may all be files that it reads."""
    deny, name = call.rules.deny, os.path.basename(call.name)
    if rule := deny.command_rule(call.argv) or deny.command_rule([name, *call.args]):
        yield denied(" ".join(call.argv[:4]), rule)
    if name in ("rm", "mv") and deny.covers(EDIT):
        operands = Options(call.args, COPY_VALUED).operands
        yield from _trees(call, operands[:-1] if name == "mv" else operands, tools=EDIT)
    if deny.covers(READ):
        yield from _TREE_READERS.get(name, _archiver if name in _ARCHIVERS else _nothing)(call)
        if is_known and name in READ_COMMANDS and name not in _SEES_NAMES_ONLY:
            yield from _unknown_paths(call)
        if name not in _SEES_NAMES_ONLY and name not in ("rm", "chmod", "git"):
            yield from _found_paths(call)
        if not is_known:
            yield from _named(call, [*call.args, call.stdin or ""])


def judge_git(call: ProgramCall) -> Findings:
    """Judges a git command whose global options have been taken off."""
    if rule := call.rules.deny.command_rule(call.argv):
        yield denied(" ".join(call.argv[:4]), rule)
    if not call.rules.deny.covers(READ):
        return
    command = call.args[0]
    options = Options(call.args[1:], _OWN_VALUED.get(command, _GIT_VALUED), attached="-S -G -L -U")
    if command in ("blame", "annotate", "hash-object", "mv", "add", "commit"):
        yield from _named(call, options.operands + options.values("-F --file"))
    elif options.has("--no-index --untracked") and command in ("diff", "grep"):
        yield from _trees(call, options.operands[command == "grep" :] or ["."])
    for name in _shown_by_git(call, command, options):
        if rule := call.rules.deny.path_rule(READ, os.path.join(call.paths.workspace, name)):
            yield _reaches(
                call, name, rule, _("name the other paths, or add `-- ':!%(name)s'`") % {"name": name}
            )


def _shown_by_git(call: ProgramCall, command: str, options: Options) -> Iterator[str]:
    """Yields the files whose content the command would print, relative to the workspace."""
    paths = options.after_dashes or []
    words = options.operands[: len(options.operands) - len(paths)]
    if command == "grep" and not options.has("-e -f"):
        words = words[1:]
    if command in ("show", "cat-file", "diff", "grep", "archive"):
        for word in words:
            yield from _object_names(call, word, by_hash=command in ("show", "cat-file"))
    yield from (value.rpartition(":")[2] for value in options.values("-L") if command == "log")
    if listing := _listing_command(command, options):
        known = [word for word in words if UNKNOWN not in word]
        for name in call.rules.git_names(call.cwd, [*listing, *known, *(["--", *paths] if paths else [])]):
            yield name.partition(":")[2] if name.startswith(tuple(f"{w}:" for w in known)) else name


def _listing_command(command: str, options: Options) -> list[str]:
    """Returns a git command that lists the files that this one shows, or nothing if it shows none."""
    if command in ("grep", "archive"):
        return ["grep", "-z", "--full-name", "-l", "-e", ""]
    if command == "cat-file" and options.has("--batch --batch-command"):
        return list(_EVERY_FILE)
    has_patch = options.has(_GIT_PATCHES) or command == "format-patch"
    if not (has_patch or (command in ("diff", "show") and not options.has(_GIT_SUMMARIES))):
        return []
    lister = {"diff-index": "diff", "diff-files": "diff", "diff-tree": "show"}.get(command, command)
    lister = lister if lister in ("diff", "show") else "log"
    return [lister, "-z", "--name-only", "--no-renames", "--format=", *_selectors(options)]


def _selectors(options: Options) -> Iterator[str]:
    """Yields the options that choose commits. Any other might write or run something."""
    for name, value in options.given:
        if name in _GIT_SELECTORS.split():
            yield f"{name}={value}" if value and name.startswith("--") else name + (value or "")
    if count := "".join(name[1] for name, _ in options.given if name[1:].isdigit()):
        yield f"-{count}"


def _object_names(call: ProgramCall, word: str, *, by_hash: bool) -> Iterator[str]:
    if ":" in word and not word.startswith((":!", ":^", ":(")):
        name = re.sub(r"^:\d:|^[^:]*:", "", word)
        folder = call.cwd if name.startswith(("./", "../")) else call.paths.workspace
        yield os.path.relpath(call.paths.resolve(name, folder, follow=False) or folder, call.paths.workspace)
    elif by_hash and _is_blob(call, word):
        yield from call.rules.git_names(call.cwd, [*_EVERY_FILE, f"--find-object={word}"])


def _is_blob(call: ProgramCall, word: str) -> bool:
    is_hash = bool(re.fullmatch(r"[0-9a-f]{4,64}", word))
    return is_hash and call.rules.git_names(call.cwd, ["cat-file", "-t", word]) == ["blob"]


def _named(call: ProgramCall, texts: Iterable[str]) -> Findings:
    """Looks for a denied file in each text: as all of it, as an option's value, or inside a script."""
    for word in {word for text in texts for word in (text, *re.findall(r"[\w./~+-]+", text))}:
        path = call.paths.resolve(re.sub(r"^~(?=/)", lambda _: call.paths.home, word), call.cwd)
        if word and path and (rule := call.rules.deny.path_rule(READ, path)) and os.path.lexists(path):
            yield denied(path, rule)


def _nothing(call: ProgramCall) -> Findings:
    yield from ()


def _grep(call: ProgramCall) -> Findings:
    options = Options(call.args, f"{GREP.valued} {GREP.reads}")
    if options.has("-r -R --recursive --dereference-recursive") or "recurse" in options.values(
        "-d --directories"
    ):
        given = {name: [v or "" for n, v in options.given if n == name] for name in _GREP_FILTERS}
        skip = _skipping(*given.values())
        yield from _trees(call, options.operands[not options.has(GREP.pattern) :] or ["."], skip)


def _ripgrep(call: ProgramCall) -> Findings:
    options = Options(call.args, f"{RIPGREP.valued} {RIPGREP.reads}")
    patterns = [glob.removesuffix("/**").removeprefix("**/") for glob in options.values("-g --glob --iglob")]
    excluded = [pattern[1:].rstrip("/") for pattern in patterns if pattern.startswith("!")]
    included = [os.path.basename(pattern) for pattern in patterns if not pattern.startswith("!")]
    if not (included or options.has("-u -. --hidden --unrestricted")):
        excluded.append(".*")
    is_piped = not options.operands[not options.has(RIPGREP.pattern) :] and call.stdin is not None
    if not (options.has("--files") or is_piped):
        skip = _skipping([] if "{" in "".join(included) else included, excluded, excluded)
        yield from _trees(call, options.operands[not options.has(RIPGREP.pattern) :] or ["."], skip)


def _copy(call: ProgramCall) -> Findings:
    options = Options(call.args, COPY_VALUED)
    yield from _trees(
        call, options.operands if options.has("-t --target-directory") else options.operands[:-1]
    )


def _diff(call: ProgramCall) -> Findings:
    options = Options(call.args, "-x --exclude")
    excluded = options.values("-x --exclude")
    yield from _trees(call, options.operands, _skipping([], excluded, excluded))


def _find(call: ProgramCall) -> Findings:
    runs = [call.args[i + 1] for i, word in enumerate(call.args[:-1]) if word.startswith(("-exec", "-ok"))]
    if not _SEES_NAMES_ONLY.union(["rm", "chmod"]).issuperset(runs):
        names = [call.args[i + 1] for i, word in enumerate(call.args[:-1]) if word == "-name"]
        is_plain = {"!", "-not", "-o", "-or", ","}.isdisjoint(call.args)
        end = next(i for i, word in enumerate(call.args) if len(word) > 2 and word[0] == "-")
        starts = [word for word in call.args[:end] if word[:1] not in "-(!"]
        yield from _trees(call, starts or ["."], _skipping(names if is_plain else [], [], []))


def _archiver(call: ProgramCall) -> Findings:
    options = Options(call.args, "-C --directory --exclude")
    excluded = [os.path.basename(value.rstrip("/")) for value in options.values("--exclude")]
    words = options.operands[:-1] if call.name in ("rsync", "scp", "ditto") else options.operands
    for folder in options.values("-C --directory") or ["."]:
        operands = [os.path.join(folder, word) for word in words or ["."]]
        yield from _trees(call, operands, _skipping([], excluded, excluded))


def _skipping(included: list[str], excluded: list[str], excluded_folders: list[str]) -> Skip:
    def skip(entry: os.DirEntry[str]) -> bool:
        if entry.is_dir():
            return any(fnmatchcase(entry.name, pattern) for pattern in excluded_folders)
        is_included = not included or any(fnmatchcase(entry.name, pattern) for pattern in included)
        return not is_included or any(fnmatchcase(entry.name, pattern) for pattern in excluded)

    return skip


def _trees(
    call: ProgramCall, words: Iterable[str], skip: Skip = lambda entry: False, tools: tuple[str, ...] = READ
) -> Findings:
    for word in words:
        for path in _files_below(call, call.paths.resolve(word, call.cwd), skip):
            if rule := call.rules.deny.path_rule(tools, path):
                yield _reaches(call, path, rule, _("exclude it, name narrower folders, or use the Grep tool"))


def _files_below(call: ProgramCall, top: str | None, skip: Skip) -> Iterator[str]:
    """Yields the real paths of the files in a folder, the shallowest first."""
    folders, seen = deque([top] if top else []), {top}
    while folders:
        call.paths.check_time()
        for entry in _entries(folders.popleft()):
            path = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
            if entry.name == ".git" or path in seen or skip(entry):
                continue
            if not entry.is_dir():
                yield path
            elif not entry.is_symlink() or any(path.startswith(root) for root in call.rules.deny.roots):
                seen.add(path)
                folders.append(path)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def _reaches(call: ProgramCall, path: str, rule: str, advice: str) -> Verdict:
    what = quoted(" ".join(call.argv[: 1 + (call.name == "git")]))
    return never(
        _("%(what)s would reach %(path)s, which the repo denies with %(rule)s; %(advice)s.")
        % {"what": what, "path": quoted(path), "rule": quoted(rule), "advice": advice}
    )


def _found_paths(call: ProgramCall) -> Findings:
    """Judges the names that another command lists, of which only the folder and the ending are known."""
    for word in (word for word in call.args if FOUND in word):
        folder, ending = os.path.dirname(word.partition(FOUND)[0]), word.rpartition(FOUND)[2]
        yield from _trees(call, [folder or "."], _skipping([] if "/" in ending else [f"*{ending}"], [], []))


def _unknown_paths(call: ProgramCall) -> Findings:
    """Judges a reader whose files are not known until the line runs, and so may be any."""
    reader = READ_COMMANDS[os.path.basename(call.name)]
    options = Options(call.args, f"{reader.valued} {reader.writes}")
    operands = options.operands[bool(reader.pattern) and not options.has(reader.pattern) :]
    if any(UNKNOWN in word for word in operands):
        yield from _trees(call, [call.paths.workspace])


_TREE_READERS: dict[str, Callable[[ProgramCall], Findings]] = {
    **dict.fromkeys(["grep", "egrep", "fgrep"], _grep),
    **dict.fromkeys(["cp", "mv", "ln"], _copy),
    "rg": _ripgrep,
    "diff": _diff,
    "find": _find,
}
