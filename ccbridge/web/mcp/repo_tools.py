"""Defines the MCP tools that read and search a repo's tracked files."""

from typing import Annotated, Any

from pydantic import AliasChoices, Field

from ccbridge.core.actors import Actor
from ccbridge.core.api.schemas import Id, PageSize, Position
from ccbridge.web.mcp import compact
from ccbridge.web.mcp.reading_tools import Paged, reads
from ccbridge.web.mcp.registry import Arguments, RepoName
from jobs.services import repo_files
from repos.api import FileOut

# REST calls it `job`, and every other tool `job_id`.
JobsBranch = Annotated[
    Id | None,
    Field(
        validation_alias=AliasChoices("job", "job_id"), description="Uses this job's branch, not the base."
    ),
]


class ReadRepoFile(Arguments):
    repo: RepoName
    path: str = ""
    """Defaults to the top folder."""
    job: JobsBranch = None
    offset: Position = 0


@reads
def read_repo_file(given: ReadRepoFile, by: Actor) -> Any:
    """Reads a tracked file or folder, never ignored or uncommitted files."""
    file = FileOut.model_validate(repo_files.read_repo_file(**given.model_dump(exclude={"offset"}), by=by))
    facts = compact.without_empty(compact.dump(file, exclude={"text", "entries", "commit"}))
    if file.kind == "folder":
        names = [entry.name + "/" * (entry.kind == "folder") for entry in file.entries]
        return facts | compact.page(names[given.offset :], len(names), given.offset)
    return facts | ({"binary": True} if file.text is None else compact.text_page(file.text, given.offset))


class SearchRepo(Paged):
    repo: RepoName
    q: str
    """Literal text, in any letter case."""
    glob: str = ""
    """Such as `*.md` or `docs/notes`."""
    job: JobsBranch = None
    limit: PageSize = 50


@reads
def search_repo(given: SearchRepo, by: Actor) -> Any:
    """Finds lines in tracked files, saved notes included. Look for earlier decisions before a brief."""
    found = repo_files.search_repo(**given.model_dump(), by=by)
    note = {"cut": True, "note": "Too much matched; narrow q or glob."} if found.cut else {}
    return {"branch": found.branch, **compact.page(map(vars, found.items), found.count, given.offset), **note}
