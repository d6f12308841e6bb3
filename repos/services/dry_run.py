"""Shows how the policy would judge a command, without running it."""

from dataclasses import dataclass, replace
from typing import Literal

from ccbridge.core.actors import CONFIGURE, Actor
from ccbridge.core.language import in_active_language
from ccbridge.core.machines import calls
from ccbridge.core.text import checked_text
from repos.context import WorkspaceContext
from repos.models import Repo, Unlisted
from repos.policy import Verdict, auto_mode_route, judge_command
from repos.settings import settings_of
from repos.workspaces import open_workspace


@dataclass(frozen=True)
class DryRun:
    verdict: Verdict
    outcome: Literal["runs", "asks", "refused", "auto", "rewrite"]


@calls.on_machine(lambda repo, **_rest: repo.machine)
def try_command(*, repo: Repo, command: str, by: Actor) -> DryRun:
    """Judges the command as it would be judged for a new job in `repo`, which need not be saved."""
    by.require(CONFIGURE)
    command = checked_text(command, "command")
    settings = settings_of(repo)
    base = settings.base_branch or "main"
    context = WorkspaceContext(
        job_id=0, key="dry-run", mode=settings.mode, sandboxed=False, settings=settings, base_branch=base
    )
    rules = open_workspace(context).rules()
    verdict = judge_command(command, rules)
    # The workspace is made up, so its path would only confuse.
    verdict = replace(verdict, reason=in_active_language(verdict.reason).replace(f"{rules.workspace}/", ""))
    rule = settings.unlisted if verdict.kind == "unlisted" else verdict.kind
    if rule == Unlisted.AUTO:
        route = auto_mode_route(verdict, rules)
        return DryRun(verdict, "asks" if route == "ask" else route)
    return DryRun(verdict, "runs" if rule == "allow" else "asks" if rule == Unlisted.ASK else "refused")
