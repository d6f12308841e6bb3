"""Decides whether a repo's presets cover a call."""

import os
import re

from ccbridge.core.phrases import gettext_noop as _
from repos.policy.calls import ProgramCall
from repos.policy.options import Options
from repos.policy.paths import Zone
from repos.policy.presets import TABLES, is_among
from repos.policy.verdicts import UNKNOWN, Findings, unlisted

# The options with a value that may stand before a subcommand, or before a runner's command.
VALUED = (
    "-C -F -p -w --prefix --dir --cwd --directory --project --filter --workspace --python --package --with"
    " --with-requirements --with-editable --from --group --extra --env-file --manifest-path"
    " --color --loglevel"
)
URL = re.compile(r"(git\+)?(https?|ssh|s?ftp|rtmps?|s3|git)://|[\w.-]+@[\w.-]+\.\w+:")
LOOPBACK = re.compile(r"(https?://)?(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])(:[\d\0]+)?([/?#]|$)")
VERSION_SUFFIX = re.compile(r"(?<=python)[\d.]+$|(?<=pip)[\d.]+$|(?<=pypy)[\d.]+$|(?<=.)@.*")
TAKES_SCRIPT = "sh bash zsh dash source ."


def tool_name(program: str) -> str:
    """Returns a program's name without its folder or version: `python` for `.venv/bin/python3.12`."""
    return VERSION_SUFFIX.sub("", os.path.basename(program))


def is_own(call: ProgramCall, word: str) -> bool:
    """Returns whether the word names a file in one of the job's own folders."""
    path = call.paths.resolve(word, call.cwd, follow=False)
    return path is not None and call.paths.zone(path) in (Zone.WORKSPACE, Zone.WRITABLE)


def is_known(name: str) -> bool:
    """Returns whether presets.toml has a rule for the program, for or against."""
    return name in _WITH_SUBCOMMANDS or any(
        is_among(name, table.get("programs", "")) for table in TABLES.values()
    )


def launched_by_runner(call: ProgramCall) -> list[str]:
    """Returns the command that a preset's runner starts, as `uv run` does, or an empty list."""
    name, args = tool_name(call.name), call.args
    if name == "python" and "python" in call.rules.presets:
        before = args[: args.index("-m")] if "-m" in args else None
        is_module = before is not None and not Options(before, "-W -X").operands
        return args[args.index("-m") + 1 :] if is_module else []
    for runner in (each for table in call.rules.presets.values() for each in table.get("runners", ())):
        program, *subcommands = runner.split()
        rest = Options(args, VALUED, leading=True).operands
        if program == name and rest[: len(subcommands)] == subcommands:
            return Options(rest[len(subcommands) :], VALUED, leading=True).operands
    return []


def covers(call: ProgramCall) -> bool:
    name, tables = tool_name(call.name), call.rules.presets.values()
    if "/" in call.name and not is_own(call, call.name):
        return False
    excluded = (words for programs, words in TABLES["excluded"].items() if name in programs.split())
    if any(is_among(word, words) for words in excluded for word in call.args):
        return False
    if name in _WITH_SUBCOMMANDS:
        return any(_lists_subcommand(table, name, call.args) for table in tables) and _stays_local(call)
    if is_among(name, TAKES_SCRIPT):
        script = next(iter(Options(call.args, "-o", leading=True).operands), "")
        return "scripts" in call.rules.presets and bool(script) and _is_own_program(call, script)
    is_listed = any(is_among(name, table["programs"]) for table in tables)
    return is_listed or (
        "scripts" in call.rules.presets and "/" in call.name and _is_own_program(call, call.name)
    )


def _is_own_program(call: ProgramCall, word: str) -> bool:
    return is_own(call, word) and not is_among(tool_name(word), TABLES["outside"]["programs"])


def _lists_subcommand(table: dict[str, dict[str, str]], name: str, args: list[str]) -> bool:
    words = [word for word in Options(args, VALUED).operands if not word.startswith("+")]  # `cargo +nightly`
    listed = table.get("subcommands", {})
    return any(
        word in listed.get(" ".join([name, *words[:index]]), "").split()
        for index, word in enumerate(words[:2])
    )


def _stays_local(call: ProgramCall) -> bool:
    """Returns False for a pip that would install outside the job's own virtualenv."""
    if tool_name(call.name) != "pip" or not {"install", "uninstall"} & set(call.args):
        return True
    # The python preset puts the workspace's `.venv/bin` first on PATH.
    on_path = os.path.exists(os.path.join(call.paths.workspace, ".venv/bin/pip"))
    return "/" in call.name or call.in_virtualenv or on_path or "--dry-run" in call.args


def check_arguments(call: ProgramCall) -> Findings:
    """Objects to the arguments that plainly name another host, or a path outside the job's folders."""
    yield from call.read(["."])
    for word in call.args:
        value = word.partition("=")[2] if word.startswith("-") else word
        if URL.match(value) and not LOOPBACK.match(value):
            yield unlisted(_("No preset reaches another host."))
        elif UNKNOWN not in value and "\n" not in value and _may_leave(value):
            yield from call.read([value])


def _may_leave(word: str) -> bool:
    """Returns whether the word climbs or starts in a real folder, which a route such as `/api` does not."""
    parts = word.split("/")
    return ".." in parts or (word.startswith("/") and os.path.lexists("/" + parts[1]))


_WITH_SUBCOMMANDS = {key.split()[0] for table in TABLES.values() for key in table.get("subcommands", ())}
