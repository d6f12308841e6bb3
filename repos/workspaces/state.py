"""These classes give types to the JSON in `Job.workspace_state`.

Runners of earlier releases read and write the same JSON, so its keys never change and any may be absent.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self, TypedDict


@dataclass(frozen=True, kw_only=True)
class State:
    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{name: stored[key] for name, key in cls._keys().items() if key in stored})

    def dump(self) -> dict[str, Any]:
        return {key: getattr(self, name) for name, key in self._keys().items()}

    @classmethod
    def _keys(cls) -> dict[str, str]:
        return {each.name: each.metadata.get("key", each.name) for each in fields(cls)}


@dataclass(frozen=True, kw_only=True)
class WorktreeState(State):
    branch: str = ""
    start: str = ""
    """The branch began at this commit."""
    provisioning: bool = field(default=False, metadata={"key": "furnishing"})
    """It is true while the folder is being made, and so holds nothing of the job's."""
    begun: bool = False
    """It is true once a `prepare` has succeeded."""
    copies: dict[str, str] = field(default_factory=dict)
    """It holds the fingerprint of each file that `copy_files` or `setup` left and git does not ignore."""
    merges: list[str] = field(default_factory=list)
    """These merge commits have landed on the base."""
    upstream: str = ""
    """A job that lands by pull request has this remote-tracking branch for its base, such as origin/main."""

    @property
    def is_provisioned(self) -> bool:
        return self.begun and not self.provisioning


class BranchHead(TypedDict):
    branch: str
    head: str | None


@dataclass(frozen=True, kw_only=True)
class DirectState(State):
    before: str | None = None
    """This was HEAD at the first Run. It is None if the repo had no commit."""
    before_ref: str | None = None
    """This ref keeps `before` reachable."""
    run_head: str | None = None
    """This was HEAD when the latest Run began."""
    run_at: float | None = None
    """The present Run began at this time. It is None between Runs."""
    periods: list[list[float]] = field(default_factory=list)
    """Each pair holds the times at which an earlier Run without a checkpoint began and ended."""
    owner: list[str] = field(default_factory=list)
    """These files were dirty, and no job's, when the latest Run began or resumed."""
    left: dict[str, str] = field(default_factory=dict)
    """It holds the fingerprint of each file that the job left uncommitted."""
    taken: list[str] = field(default_factory=list)
    """The job committed these files of the owner's."""
    commits: list[str] | None = None
    """These are the job's commits as its Runs left them. It is None if no Run has recorded them."""
    branches: list[str] = field(default_factory=list)
    """The job's Runs began on these branches."""
    reverted: list[str] = field(default_factory=list)
    """A revert has undone these commits of the job's."""
    private_start: BranchHead | None = field(default=None, metadata={"key": "shown"})
    """A private git folder was at this branch and head when the present Run began."""


@dataclass(frozen=True, kw_only=True)
class StagedState(State):
    last_result: str | None = None
    """This was the version of `result.json` when the latest Run ended."""
    earlier_result: str | None = None
    """This version of `result.json` dates from before the present Run."""
