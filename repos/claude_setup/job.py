"""This module gathers all of a job's set-up at the start of a Run."""

from dataclasses import dataclass
from pathlib import Path

from repos.claude_setup import permissions, plugins
from repos.claude_setup.instructions import Instructions
from repos.claude_setup.servers import write_servers
from repos.claude_setup.sources import owner_sources, repo_sources
from repos.context import WorkspaceContext
from repos.policy.repo_rules import RuleList


@dataclass(frozen=True)
class ClaudeSetup:
    instructions: Instructions
    entries: tuple[plugins.Entry, ...]
    plugin_folders: tuple[Path, ...]
    servers_file: Path | None
    readable: tuple[Path, ...]
    """A sandbox must let Claude Code read these paths."""
    deny: RuleList
    allow: RuleList

    @classmethod
    def prepare(cls, context: WorkspaceContext, workspace: Path) -> "ClaudeSetup":
        permissions.pin_rules(context, workspace)
        deny, trusts_repo = permissions.deny_rules(context, workspace), context.settings.trust_repo_settings
        repo, owner = tuple(repo_sources(context, workspace)), tuple(owner_sources(context))
        entries, servers_file = plugins.find_entries(context, workspace), write_servers(context)
        # Claude Code finds those of a trusted workspace by itself.
        missing = [entry for entry in entries if not (trusts_repo and entry.source.root == workspace)]
        return cls(
            instructions=Instructions(repo, owner, trusts_repo, deny),
            entries=entries,
            plugin_folders=plugins.write_plugins(context, missing),
            servers_file=servers_file,
            readable=(*plugins.readable_folders(context, workspace, missing), *filter(None, [servers_file])),
            deny=deny,
            allow=permissions.allow_rules(context, workspace),
        )
