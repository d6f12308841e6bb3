"""Defines the read-only REST routes of repos. Settings change in the admin and on the command line."""

from pathlib import Path
from typing import Any

from ninja import Query, Router

from ccbridge.core.api.routes import Request, needs
from ccbridge.core.api.schemas import OptionalText, Output, Page, Paging
from repos.services import reading
from repos.settings import RepoSettings

router = Router(tags=["repos"])


class RepoOut(Output):
    """Holds the settings in effect for a repo."""

    name: str
    path: Path
    machine: str
    """Names the machine that has the checkout, and runs its jobs."""
    mode: str
    """It is `worktree` (own branch, merged when told), `direct` (in the checkout) or `staged` (no repo)."""
    base_branch: OptionalText
    """Null means the branch that is checked out when a job is submitted."""
    model: OptionalText
    effort: OptionalText
    extra_paths: list[Path]
    read_only_paths: list[Path]
    allow: list[str]
    """Lists the command shapes that a job may run, besides reading and everyday git."""
    unlisted: str
    """Says what happens to any other command: `deny`, `ask`, `auto` or `allow`."""
    bash_default_minutes: float
    bash_max_minutes: float
    wall_clock_minutes: float
    daily_budget_usd: float | None
    checkpoint_gb: float
    """Is the most that a checkpoint copies. 0 means that there are no checkpoints."""
    setup: OptionalText
    check: OptionalText
    preview: OptionalText
    """Is the command that serves a job's workspace for `POST /jobs/{id}/preview`."""
    copy_files: list[str]
    inputs: list[str]
    auto_push: bool
    land: str
    """It is `merge` or `pull_request`."""
    forge: OptionalText
    sandbox: bool
    sandbox_read: list[Path]
    sandbox_write: list[Path]
    sandbox_enable: list[str]
    sandbox_profile: Path | None
    env_names: list[str]
    """Names the variables that `env` sets. Their values are never shown."""
    env_pass: list[str]
    web: bool
    trust_repo_settings: bool
    use_my_setup: bool
    mcp_servers: list[str]
    daily_request_limit: int
    human_queue: Path
    memory_file: Path

    @classmethod
    def of(cls, settings: RepoSettings) -> "RepoOut":
        return cls.model_validate({**vars(settings), "env_names": sorted(settings.env)})


class HiddenToolchainsOut(Output):
    programs: list[str]
    grants: list[str]
    """The owner can add these to `sandbox_read` with one tap on the repo's page."""


class RepoDetailOut(RepoOut):
    hidden_toolchains: HiddenToolchainsOut | None
    """Names the owner's toolchains that the sandbox hides from jobs."""


class EntryOut(Output):
    name: str
    path: str
    kind: str
    size: int | None


class FileOut(Output):
    """Describes a file or folder as a branch tracks it."""

    path: str
    kind: str
    """It is `file`, `folder`, `link` or `submodule`."""
    branch: str
    commit: str
    size: int | None
    text: str | None
    """Holds a file's content or a link's target. It is null for a binary file."""
    cut: bool
    """Says whether `text` is only the first 1 MB."""
    entries: list[EntryOut]
    """Lists a folder's contents."""


@router.get("/repos", **needs("read", Page[RepoOut]))
def list_repos(request: Request, query: Query[Paging]) -> Any:
    """Lists the registered repos, ordered by name."""
    page = reading.list_repos(**query.model_dump(), by=request.auth)
    return {"items": [RepoOut.of(repo) for repo in page.items], "count": page.count}


@router.get("/repos/{name}", **needs("read", RepoDetailOut))
def get_repo(request: Request, name: str) -> Any:
    """Returns one repo's settings."""
    settings, hidden = reading.read_repo_and_toolchains(name=name, by=request.auth)
    return {**RepoOut.of(settings).model_dump(), "hidden_toolchains": hidden and vars(hidden)}
