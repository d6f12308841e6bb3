"""Judges a forge's own program, which acts with the owner's login."""

import re

from ccbridge.core.phrases import gettext_noop as _
from repos.policy.calls import ProgramCall
from repos.policy.options import Options
from repos.policy.verdicts import UNKNOWN, Findings, forbidden, opaque

PROGRAMS = ("gh", "glab")
USES_LOGIN = _("shows or changes the owner's login, which is not for jobs")
PUBLISHES = _("publishes or merges commits, which the owner does")
_VALUED = "-R -h -X -H -f -F -q --repo --host --hostname --method --header --field --raw-field --input --jq"
_LOGIN_COMMANDS = re.compile(r"auth (?!status$).+|config get \w*token")
_PUBLISHING_COMMANDS = re.compile(
    r"(pr|mr) (create|new|merge|accept|update-branch|rebase|revert)|repo sync|release (create|new)"
)
_PUBLISHING_ROUTES = re.compile(
    r"/(pulls|merge_requests|merges?|merge-upstream|update-branch|rebase|releases)/?(\?|$)"
    r"|/(git/refs|contents|repository)(/|$)"
)
_PUBLISHING_MUTATIONS = re.compile(
    r"\b((create|merge|enqueue|revert)PullRequest|enablePullRequestAutoMerge|updatePullRequestBranch"
    r"|mergeBranch|createCommitOnBranch|(create|update|delete)Refs?|mergeRequest(Create|Accept))\b"
)


def judge(call: ProgramCall) -> Findings:
    """Yields the objections that no shape lifts."""
    options = Options(call.args, _VALUED)
    words = options.operands
    command = " ".join(words[: {"api": 1, "config": 3}.get("".join(words[:1]), 2)])
    if UNKNOWN in command:
        yield opaque(_("A command of %(program)s is not known until the line runs"), program=call.name)
    elif _LOGIN_COMMANDS.fullmatch(command) or (command == "auth status" and options.has("-t --show-token")):
        yield forbidden(f"{call.name} {command}", USES_LOGIN)
    elif _publishes(command, options):
        yield forbidden(f"{call.name} {command}", PUBLISHES)


def _publishes(command: str, options: Options) -> bool:
    if command != "api":
        return bool(_PUBLISHING_COMMANDS.fullmatch(command)) or options.has("--push")
    default = "POST" if options.has("-f -F --field --raw-field --input") else "GET"
    method = [default, *options.values("-X --method")][-1].upper()
    if "graphql" in options.operands:
        return any(map(_PUBLISHING_MUTATIONS.search, options.values("-f -F --field --raw-field")))
    return method != "GET" and any(map(_PUBLISHING_ROUTES.search, options.operands))
