"""Judges assignments that change which program runs, or what a checked program does."""

import re
from collections.abc import Sequence

from ccbridge.core.phrases import gettext_noop as _
from repos.policy.verdicts import FOUND, SKIPS_HOOKS, UNKNOWN, Findings, Rules, opaque

ASSIGNMENT = re.compile(r"[A-Za-z_]\w*(\[[^\]]*\])?\+?=", re.ASCII)
SENSITIVE_NAMES = re.compile(
    r"(GIT_|LD_|DYLD_|BASH|CCBRIDGE_|CLAUDE|ANTHROPIC_|XDG_CONFIG_|SSH_ASKPASS).*"
    r"|PATH|CDPATH|HOME|PWD|OLDPWD|ENV|SHELL|SHELLOPTS|ZDOTDIR|GLOBIGNORE|PS4|PROMPT_COMMAND"
    r"|PAGER|EDITOR|VISUAL|LESSOPEN|RIPGREP_CONFIG_PATH|POSIXLY_CORRECT"
    r"|PYTHONHOME|PYTHONSTARTUP|NODE_OPTIONS|PERL5OPT|RUBYOPT"
    r"|(?i:npm_config_(global|location|prefix))|PIP_(USER|BREAK_SYSTEM_PACKAGES)|UV_SYSTEM_PYTHON"
)
HARMLESS = re.compile(
    r"(GIT_)?(PAGER=(cat)?|EDITOR=(true|:))|GIT_(TERMINAL_PROMPT|OPTIONAL_LOCKS|TRACE)=\d|ENV=\w+"
)
# A job that may run its own scripts gains nothing by these.
FOR_SCRIPTS = re.compile(r"PATH=[^\0]+:\0+|(NODE_OPTIONS|(DY)?LD_LIBRARY_PATH)=.*", re.S)
HOOK_SWITCHES = re.compile(
    r"GIT_CONFIG\w*|HUSKY(_SKIP_HOOKS)?|(PREK_)?SKIP|LEFTHOOK(_EXCLUDE|_BIN|_CONFIG)?|SKIP_SIMPLE_GIT_HOOKS"
    r"|OVERCOMMIT_DISABLE|SKIP_CHECKS?|PRE_COMMIT_ALLOW_NO_CONFIG"
)
MAY_COMMIT = re.compile(r"\bgit\b|(?<!pre-)commit|sh\b|\0", re.I)


def judge_assignment(word: str, rules: Rules, command: Sequence[str] = ()) -> Findings:
    """Judges setting or unsetting a variable, given as `NAME` or `NAME=value`, for `command` or for good."""
    name = word.partition("=")[0].rstrip("+")
    if HARMLESS.fullmatch(word) or ("scripts" in rules.presets and FOR_SCRIPTS.fullmatch(word)):
        return
    if UNKNOWN in name or FOUND in name or "$(" in name or "`" in name:
        yield opaque(_("A variable's name is not known until the line runs"))
    elif HOOK_SWITCHES.fullmatch(name) and (not command or MAY_COMMIT.search(" ".join(command))):
        yield SKIPS_HOOKS
    elif SENSITIVE_NAMES.fullmatch(name.partition("[")[0]):
        yield opaque(_("Setting %(name)s changes what runs"), name=name)
