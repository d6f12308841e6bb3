"""Defines the REST routes that read and search a repo's tracked files."""

from typing import Any

from ninja import Query, Router
from pydantic import BaseModel, Field

from ccbridge.core.api.routes import Request, needs
from ccbridge.core.api.schemas import Id, Output, Paging
from jobs.services import repo_files
from repos.api import FileOut
from repos.git.search import LINE_CHARACTERS

router = Router(tags=["repos"])

_JOB = "A job's id: use its branch instead of the base."


class FileQuery(BaseModel):
    path: str = Field("", description="From the top folder, which is the default.")
    job: Id | None = Field(None, description=_JOB)


class SearchQuery(Paging):
    q: str = Field(description="Literal text, in any letter case.")
    glob: str = Field("", description="Only these files, such as `*.md` or `docs/notes`.")
    job: Id | None = Field(None, description=_JOB)


class MatchOut(Output):
    path: str
    line: int
    """Lines are numbered from 1."""
    text: str = Field(description=f"The line, or {LINE_CHARACTERS} characters of it around the match.")


class MatchesOut(Output):
    items: list[MatchOut]
    count: int
    """Counts all items before paging."""
    cut: bool
    """So much matched that the search stopped early; narrow `q` or `glob`."""
    branch: str
    commit: str


@router.get("/repos/{name}/files", **needs("read", FileOut))
def read_repo_file(request: Request, name: str, query: Query[FileQuery]) -> Any:
    """Reads a tracked file or folder. Ignored and uncommitted files are never shown."""
    return repo_files.read_repo_file(repo=name, **query.model_dump(), by=request.auth)


@router.get("/repos/{name}/search", **needs("read", MatchesOut))
def search_repo(request: Request, name: str, query: Query[SearchQuery]) -> Any:
    """Finds lines in tracked text files, notes included. It leaves out key files and known secrets."""
    return repo_files.search_repo(repo=name, **query.model_dump(), by=request.auth)
