"""Judges assignments that change which program runs, or what a checked program does."""

import re

from repos.policy.verdicts import UNKNOWN, Findings, opaque, quoted

ASSIGNMENT = re.compile(r"[A-Za-z_]\w*+(\[[^\]]*+\])?\+?=", re.ASCII)
SENSITIVE_NAMES = re.compile(
    r"(GIT_|LD_|DYLD_|BASH|CCBRIDGE_|CLAUDE|ANTHROPIC_|XDG_CONFIG_|SSH_ASKPASS).*"
    r"|PATH|CDPATH|HOME|PWD|OLDPWD|ENV|SHELL|SHELLOPTS|ZDOTDIR|GLOBIGNORE|PS4|PROMPT_COMMAND"
    r"|PAGER|EDITOR|VISUAL|LESSOPEN|RIPGREP_CONFIG_PATH|POSIXLY_CORRECT"
    r"|PYTHONHOME|PYTHONSTARTUP|NODE_OPTIONS|PERL5OPT|RUBYOPT"
)


def judge_assignment(word: str) -> Findings:
    """Judges setting or unsetting a variable, given as `NAME` or `NAME=value`."""
    name = word.partition("=")[0].rstrip("+")
    if UNKNOWN in name or "$(" in name or "`" in name:
        yield opaque("A variable's name is not known until the line runs")
    elif SENSITIVE_NAMES.fullmatch(name.partition("[")[0]):
        yield opaque(f"Setting {quoted(name)} changes what runs")
