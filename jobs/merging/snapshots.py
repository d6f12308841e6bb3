"""Reads what git says about a job, and stores it on the job's latest ended Run."""

from dataclasses import asdict, dataclass, field
from typing import Any

from django.db.models import QuerySet

from ccbridge.core.errors import Refusal
from ccbridge.core.machines import calls
from ccbridge.core.text import storable_json
from jobs.merging.review import blockers_at_rest, merge_blockers
from jobs.models import Job, Run, RunStatus, Status
from repos.workspaces import Commit, FileChange

MAX_STORED_ITEMS = 1000
_MAX_STORED_CHANGES = 200
_FILES_IN_INBOX = 4


@dataclass(frozen=True)
class Snapshot:
    """Holds what git said about a job at one moment."""

    head: str | None = None
    commits: list[Commit] = field(default_factory=list)
    changes: list[FileChange] = field(default_factory=list)
    """A stored snapshot keeps only the first changed files, which no API answer lists."""
    uncommitted: list[str] = field(default_factory=list)
    blockers: list[Refusal] = field(default_factory=list)
    """These apply while the job is at rest and not merged."""
    truncated: bool = False
    """A list that the API answers with was too long to store whole."""

    @property
    def blocker_codes(self) -> list[str]:
        return [blocker.code for blocker in self.blockers]

    def to_json(self) -> dict[str, Any]:
        longest = max(len(self.commits), len(self.uncommitted), *(len(each.files) for each in self.blockers))
        blockers = [
            {"code": each.code, "detail": each.detail, "files": each.files[:MAX_STORED_ITEMS]}
            for each in self.blockers
        ]
        return storable_json(
            {
                "head": self.head,
                "commits": [asdict(commit) for commit in self.commits[-MAX_STORED_ITEMS:]],
                "changes": [asdict(change) for change in self.changes[:_MAX_STORED_CHANGES]],
                "uncommitted": self.uncommitted[:MAX_STORED_ITEMS],
                "blockers": blockers,
                "truncated": self.truncated or longest > MAX_STORED_ITEMS,
            }
        )

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Snapshot":
        return cls(
            head=data["head"],
            commits=[Commit(**commit) for commit in data["commits"]],
            changes=[FileChange(**change) for change in data["changes"]],
            uncommitted=data["uncommitted"],
            blockers=[Refusal(**blocker) for blocker in data["blockers"]],
            truncated=data["truncated"],
        )


def take_snapshot(job: Job, *, with_review: bool = True) -> Snapshot:
    """Asks git, so it must not be called inside a transaction.

    Without the review, the blockers are those of the job's present status, which is cheaper while it works.
    """
    workspace = job.workspace()
    # The head is read first, so that Merge never sends a commit that came after the list of commits.
    head, commits, changes = workspace.head(), workspace.commits(), workspace.changes()
    blockers = _blockers(job) if with_review else merge_blockers(job)
    return Snapshot(head, commits, changes, workspace.uncommitted(), blockers)


def stored_snapshot(job: Job) -> Snapshot | None:
    """Returns the snapshot of the latest ended Run, or None if that Run has none."""
    data = _ended_runs(job).values_list("snapshot", flat=True).last()
    return Snapshot.from_json(data) if data else None


def known_snapshot(job: Job) -> Snapshot:
    """Returns the job as its last Run left it, and asks git only if that was not stored whole."""
    if (stored := stored_snapshot(job)) and not stored.truncated:
        return stored
    if job.at_rest or _ended_runs(job).exists():
        return _latest_snapshot(job)
    return Snapshot(blockers=merge_blockers(job))


@calls.on_machine(lambda job: job.machine, or_here=True)
def _latest_snapshot(job: Job) -> Snapshot:
    return take_snapshot(job) if job.is_here else last_known_snapshot(job)


def last_known_snapshot(job: Job) -> Snapshot:
    """Returns what is known of a job whose machine cannot be asked."""
    if stored := stored_snapshot(job):
        return stored
    return Snapshot(blockers=[] if job.workspace_layout().mergeable else merge_blockers(job))


def store_snapshot(job: Job, snapshot: Snapshot | None) -> None:
    """Replaces the snapshot of the latest ended Run. None has the next reader ask git."""
    if run_id := _ended_runs(job).values_list("pk", flat=True).last():
        Run.objects.filter(pk=run_id).update(snapshot=snapshot.to_json() if snapshot else None)


def summary_fields(job: Job, snapshot: Snapshot) -> dict[str, Any]:
    """Returns the values of the job's columns from which lists and the inbox read the snapshot."""
    if not _has_unmerged_work(job, snapshot):
        return {"has_unmerged_commits": False, "merge_blocker": None}
    first = next(iter(snapshot.blockers), None)
    blocker = first and storable_json({"code": first.code, "files": first.files[:_FILES_IN_INBOX]})
    return {"has_unmerged_commits": True, "merge_blocker": blocker}


def _has_unmerged_work(job: Job, snapshot: Snapshot) -> bool:
    workspace = job.workspace()
    if not workspace.mergeable or job.status == Status.MERGED:
        return False
    # A branch that is missing says nothing of whether its work was merged.
    if snapshot.uncommitted or (job.has_unmerged_commits and "branch_mismatch" in snapshot.blocker_codes):
        return True
    # After a squash or a rebase, git does not count the merged head as part of the base.
    return workspace.has_unmerged_commits() and not job.merges.filter(head=snapshot.head).exists()


def _blockers(job: Job) -> list[Refusal]:
    try:
        return blockers_at_rest(job)
    except Refusal as refusal:  # The gate would raise it too, and a Run must end all the same.
        return [refusal]


def _ended_runs(job: Job) -> QuerySet[Run]:
    return job.runs.exclude(status=RunStatus.RUNNING)
