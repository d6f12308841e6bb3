"""Computes the settings in effect for a repo: its own over the defaults, with every path absolute."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Any

from ccbridge.core import machines, paths
from ccbridge.core.errors import not_found
from ccbridge.core.models import Machine
from ccbridge.core.text import storable
from ccbridge.core.unicode_paths import as_on_disk
from repos.models import Repo, RepoDefaults

PATH_LISTS = ("extra_paths", "read_only_paths", "sandbox_read", "sandbox_write")
SINGLE_PATHS = ("human_queue", "memory_file", "sandbox_profile")


@dataclass(frozen=True, kw_only=True)
class RepoSettings:
    id: int
    name: str
    path: Path
    machine: str = field(default_factory=machines.local)
    mode: str = "worktree"
    base_branch: str = ""
    model: str = ""
    effort: str = ""
    extra_paths: tuple[Path, ...] = ()
    read_only_paths: tuple[Path, ...] = ()
    allow: tuple[str, ...] = ()
    unlisted: str = "deny"
    web: bool = False
    trust_repo_settings: bool = False
    use_my_setup: bool = False
    mcp_servers: tuple[str, ...] = ()
    bash_default_minutes: float = 10
    bash_max_minutes: float = 60
    wall_clock_minutes: float = 90
    daily_budget_usd: float | None = None
    checkpoint_gb: float = 5
    setup: str = ""
    check: str = ""
    preview: str = ""
    copy_files: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    env_pass: tuple[str, ...] = ()
    auto_push: bool = False
    land: str = "merge"
    forge: str = ""
    sandbox: bool = False
    sandbox_read: tuple[Path, ...] = ()
    sandbox_write: tuple[Path, ...] = ()
    sandbox_enable: tuple[str, ...] = ()
    sandbox_profile: Path | None = None
    daily_request_limit: int = 1
    human_queue: Path
    memory_file: Path
    notify_decision: bool = True
    notify_done: bool = True
    notify_failed: bool = True
    notify_held: bool = True

    @property
    def rejected_requests(self) -> Path:
        return self.human_queue.with_name("human-requests-rejected.md")

    @property
    def bridge_files(self) -> tuple[Path, ...]:
        """Returns the files that may lie in the checkout, yet never count as uncommitted work."""
        return (self.human_queue, self.rejected_requests, self.memory_file)


OPTION_KEYS = tuple(f.name for f in fields(RepoSettings) if f.name not in ("id", "name", "path", "machine"))
REPO_KEYS = ("machine", "path", *OPTION_KEYS)


def column(key: str) -> str:
    """Returns the name of the model field that stores a setting."""
    return "check_command" if key == "check" else key


def load_defaults() -> RepoDefaults:
    return next(iter(RepoDefaults.objects.all()), None) or RepoDefaults(pk=1)


def repo_named(name: str) -> Repo:
    if repo := Repo.objects.filter(name=storable(name)).first():
        return repo
    known = ", ".join(Repo.objects.values_list("name", flat=True))
    fix = f"choose one of: {known}" if known else "register one with `ccbridge add_repo PATH`"
    raise not_found(f"There is no repo named {name[:100]!r}; {fix}.")


def settings_of(repo: Repo, defaults: RepoDefaults | None = None) -> RepoSettings:
    defaults = defaults or load_defaults()
    machine, data_folder, expand = machines.local(), paths.data_folder(), absolute
    if not machines.is_local(repo.machine):
        machine, (home, data_folder) = repo.machine, folders_of(repo.machine)
        expand = partial(_absolute_elsewhere, home=home)
    own_folder = data_folder / "repos" / repo.name
    values: dict[str, Any] = {
        "human_queue": own_folder / "human-queue.md",
        "memory_file": own_folder / "memory.md",
    }
    for key in OPTION_KEYS:
        value = _combine(getattr(repo, column(key)), getattr(defaults, column(key)))
        if value not in (None, ""):
            values[key] = value
    checkout = Path(repo.path)
    values.update({key: tuple(expand(path, checkout) for path in values[key]) for key in PATH_LISTS})
    values.update({key: expand(values[key], checkout) for key in SINGLE_PATHS if key in values})
    return RepoSettings(id=repo.pk, name=repo.name, path=checkout, machine=machine, **values)


def folders_of(machine: str) -> tuple[Path, Path]:
    """Returns another machine's home and data folder, or this one's if it has not joined yet."""
    found = Machine.objects.filter(name=machine).values_list("home", "data_folder").first()
    home, data_folder = found or (Path.home(), paths.data_folder())
    return Path(home), Path(data_folder)


def with_home(path: str | Path, home: Path) -> str:
    return re.sub(r"^~(?=/|$)", lambda _tilde: str(home), str(path))


def _absolute_elsewhere(path: str | Path, relative_to: Path, home: Path) -> Path:
    return Path(os.path.normpath(relative_to / with_home(path, home)))


def absolute(path: str | Path, relative_to: Path) -> Path:
    """Makes a path absolute without resolving links, so the sandbox can refuse one that a job planted."""
    expanded = os.path.expanduser(path)  # noqa: PTH111 (never raises)
    return as_on_disk(Path(os.path.normpath(relative_to / expanded)))


def _combine(own: Any, default: Any) -> Any:
    if isinstance(own, list):
        return tuple(dict.fromkeys([*default, *own]))
    if isinstance(own, dict):
        return {**default, **own}
    return default if own in (None, "") else own
