"""The REST routes of repos. They only read: settings change in the admin and on the command line."""

from pathlib import Path
from typing import Any

from ninja import Query, Router

from ccbridge.core.api.routes import Request, needs
from ccbridge.core.api.schemas import OptionalText, Output, Page, Paging
from repos.git import files
from repos.services import reading
from repos.settings import RepoSettings

router = Router(tags=["repos"])


class RepoOut(Output):
    """The settings in effect."""

    name: str
    path: Path
    mode: str
    """`worktree` (own branch, merged when told), `direct` (the owner's checkout) or `staged` (no repo)."""
    base_branch: OptionalText
    """Null for the branch that is checked out at submit."""
    model: OptionalText
    extra_paths: list[Path]
    read_only_paths: list[Path]
    allow: list[str]
    """Command shapes that a job may run, beside reading and everyday git."""
    unlisted: str
    """What happens to any other command: `deny`, `ask` or `allow`."""
    bash_default_minutes: float
    bash_max_minutes: float
    wall_clock_minutes: float
    daily_budget_usd: float | None
    setup: OptionalText
    check: OptionalText
    copy_files: list[str]
    inputs: list[str]
    auto_push: bool
    sandbox: bool
    sandbox_read: list[Path]
    sandbox_write: list[Path]
    sandbox_enable: list[str]
    sandbox_profile: Path | None
    env_names: list[str]
    """The variables that `env` sets. Their values are never shown."""
    env_pass: list[str]
    web: bool
    trust_repo_settings: bool
    daily_request_limit: int
    human_queue: Path
    memory_file: Path

    @classmethod
    def of(cls, settings: RepoSettings) -> "RepoOut":
        return cls.model_validate({**vars(settings), "env_names": sorted(settings.env)})


class EntryOut(Output):
    name: str
    path: str
    kind: str
    size: int | None


class FileOut(Output):
    """A file or folder as the base branch tracks it."""

    path: str
    kind: str
    """`file`, `folder`, `link` or `submodule`."""
    branch: str
    commit: str
    size: int | None
    text: str | None
    """A file's content or a link's target. Null for a binary file."""
    cut: bool
    """`text` is only the first 1 MB."""
    entries: list[EntryOut]
    """What a folder holds."""


@router.get("/repos", **needs("read", Page[RepoOut]))
def list_repos(request: Request, query: Query[Paging]) -> Any:
    """The registered repos, by name."""
    page = reading.list_repos(**query.model_dump(), by=request.auth)
    return {"items": [RepoOut.of(repo) for repo in page.items], "count": page.count}


@router.get("/repos/{name}", **needs("read", RepoOut))
def get_repo(request: Request, name: str) -> RepoOut:
    """One repo's settings."""
    return RepoOut.of(reading.read_repo(name=name, by=request.auth))


@router.get("/repos/{name}/files", **needs("read", FileOut))
def read_repo_file(
    request: Request,
    name: str,
    path: str = Query("", description="From the top folder, which is the default."),
) -> Any:
    """A tracked file or folder on the base branch. Ignored and uncommitted files are never shown."""
    return files.read_repo_file(repo=name, path=path, by=request.auth)
