"""Claude Code runs this script before each command, after it has loaded the owner's shell profile."""

import shlex
from pathlib import Path

from ccbridge.core import posix_sessions

# The policy judges a command by what it means in a plain shell, and nobody is there to answer `cp -i`.
_PLAIN_SHELL = """\
\\unalias -a 2>/dev/null
\\unalias -as 2>/dev/null
\\unset -f cd cp mv rm ln mkdir rmdir touch chmod cat ls sed diff git 2>/dev/null
\\set +o noclobber +o noglob +o errexit +o nounset"""


def shell_setup(session_records: Path | None, owners_file: str) -> str:
    """Returns the script. `owners_file` is a CLAUDE_ENV_FILE of the owner's, which has the last word."""
    lines = [_PLAIN_SHELL]
    if session_records:
        lines.append(posix_sessions.recording_command(session_records))
    if owners_file:
        lines.append("[ ! -r {0} ] || . {0}".format(shlex.quote(owners_file)))
    return "\n".join([*lines, ":"])
