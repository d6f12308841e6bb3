"""Converts a row's settings to a TOML table, and describes the difference between two tables."""

import json
from typing import Any

from ccbridge.core import machines
from ccbridge.core.machines import registry
from repos.models import Repo, RepoOptions
from repos.settings import OPTION_KEYS, column


def table_of(row: RepoOptions) -> dict[str, Any]:
    """Returns only the values that are set, so that what a repo inherits stays inherited."""
    keys = OPTION_KEYS
    if isinstance(row, Repo):
        # An owner with one machine gets a file that fits any machine.
        says_where = row.path and (not machines.is_local(row.machine) or registry.are_several())
        keys = ("path", "machine", *keys) if says_where else ("path", *keys)
    values = {key: getattr(row, column(key)) for key in keys}
    return {key: _plain(value) for key, value in values.items() if value not in (None, "", [], {})}


def _plain(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def describe_changes(row: RepoOptions, before: dict[str, Any]) -> list[str]:
    """Returns a heading and a line for each changed key, or an empty list if nothing changed."""
    after = table_of(row)
    lines = [
        f"  {key}: {_change(key, before.get(key), after.get(key))}"
        for key in {**after, **before}
        if before.get(key) != after.get(key)
    ]
    if not lines:
        return []
    if isinstance(row, Repo):
        where = "" if machines.is_local(row.machine) else f" on {row.machine}"
        return [f"{'Updated' if before else 'Added'} {row.name}{where}", *lines]
    return ["Updated the defaults", *lines]


def _change(key: str, old: Any, new: Any) -> str:
    if key == "env":  # By name only: a value may be a secret.
        old, new = old or {}, new or {}
        changed = [name for name in {**new, **old} if old.get(name) != new.get(name)]
        return ", ".join(f"{name} {'set' if name in new else 'removed'}" for name in changed)
    return _format_value(new) if old is None else f"{_format_value(old)} -> {_format_value(new)}"


def _format_value(value: Any) -> str:
    return "unset" if value is None else json.dumps(value, ensure_ascii=False)
