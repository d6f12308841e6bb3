"""This module reads the `permissions` rules in a repo's Claude Code settings."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ccbridge.core.atomic_files import write_atomically
from ccbridge.core.errors import Refusal
from ccbridge.core.language import gettext as _
from repos.claude_setup.sources import Source, home, json_table, real, repo_sources
from repos.context import WorkspaceContext
from repos.models import Mode
from repos.policy.repo_rules import NO_RULES, RuleList

_FILES = ("settings.json", "settings.local.json")


def pin_rules(context: WorkspaceContext, workspace: Path) -> None:
    """Stores the deny rules where the job cannot write, so that it keeps each one that it has ever had.

    Until it has any, a settings file in the checkout that is not valid JSON is refused.
    """
    record, texts = _record(context), deny_rules(context, workspace).texts
    if not record.exists():
        _require_valid(Source(context.settings.path))
    if texts:
        write_atomically(record, json.dumps({"deny": texts}))


def deny_rules(context: WorkspaceContext, workspace: Path) -> RuleList:
    texts = [text for source in _sources(context, workspace) for text in _listed(source, "deny")]
    with suppress(FileNotFoundError):
        texts = [*json_table(_record(context).read_text(encoding="utf-8"))["deny"], *texts]
    inputs = [workspace / "in"] if context.mode == Mode.STAGED else []
    return _rule_list(texts, [workspace, context.settings.path, *inputs])


def allow_rules(context: WorkspaceContext, workspace: Path) -> RuleList:
    """Returns the allow rules of a trusted repo, as the owner's checkout has them."""
    if not context.settings.trust_repo_settings:
        return NO_RULES
    return _rule_list(list(_listed(Source(context.settings.path), "allow")), [workspace])


def _record(context: WorkspaceContext) -> Path:
    return context.folder / "permissions.json"


def _sources(context: WorkspaceContext, workspace: Path) -> list[Source]:
    return repo_sources(context, workspace) or [Source(context.settings.path)]


def _rule_list(texts: list[str], roots: list[Path]) -> RuleList:
    if not texts:
        return NO_RULES
    real_roots = dict.fromkeys(str(real(root)) for root in roots)
    return RuleList(tuple(dict.fromkeys(texts)), tuple(real_roots), str(home()))


def _permissions(source: Source, name: str) -> dict[str, object]:
    # Only rules are taken from the file, so it may be a link to anywhere.
    return json_table(Source(source.root, is_owners=True).read(source.config / name).strip(), "permissions")


def _listed(source: Source, key: str) -> Iterator[str]:
    for name in _FILES:
        with suppress(ValueError, RecursionError):
            if isinstance(rules := _permissions(source, name).get(key), list):
                yield from (rule for rule in rules if isinstance(rule, str) and "\0" not in rule)


def _require_valid(source: Source) -> None:
    for name in _FILES:
        try:
            _permissions(source, name)
        except (ValueError, RecursionError) as error:
            detail = _(
                "%(file)s is not valid JSON (%(error)s), so its deny rules cannot hold; fix it and reply."
            )
            raise Refusal("setup", detail % {"file": source.config / name, "error": error}) from None
