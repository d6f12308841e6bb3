"""Defines what the API and the MCP tools take and return."""

from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from artifacts.api import ArtifactOut
from ccbridge.core import machines
from ccbridge.core.api.schemas import Id, Input, OptionalText, Output
from jobs.models import Decision, Job
from jobs.services.reading import BRIEF_IN_LISTS, EVENT_TEXT_IN_LISTS, FileDiff, JobDetail, detail_of

MAX_WATCHED = 100
JobStatus = Literal["queued", "running", "waiting_decision", "done", "failed", "cancelled", "merged"]
DecisionKind = Literal["question", "permission", "request"]
DecisionStatus = Literal["open", "answered", "declined", "closed", "rejected"]
Ids = Annotated[list[Id], Field(max_length=1000)]
Labels = dict[str, str | bool | int | float]
Search = Annotated[str, Field(max_length=200)]


class JobIn(Input):
    repo: str
    """A registered repo's name."""
    brief: str
    """The goal, the context and how to tell that it is done. Claude Code gets it as written. Up to 1 MB."""
    title: str | None = None
    """The default is taken from the brief."""
    model: str | None = None
    """The default is the repo's model."""
    effort: str | None = None
    """`low`, `medium`, `high`, `xhigh` or `max`."""
    base_branch: str | None = None
    """The branch to start from and merge into."""
    plan_first: bool | None = None
    """Change nothing until the owner has accepted a plan."""
    inputs: list[str] | None = None
    """Files, folders or globs that must exist before the model is called. Up to 10,000 files."""
    staged: bool | None = None
    """Work in a folder with copies of `inputs` and no repository."""
    depends_on: Ids | None = None
    """Jobs that must finish first. It gets their reports and, if staged, their out/ files."""
    labels: Labels | None = None
    """Your own tags; they come back on the job and in the ledger."""
    attachments: Ids | None = None
    """Ids from `POST /attachments`."""
    from_session: str | None = None
    """The id of one of the owner's Claude Code sessions in this repo. The job carries on a copy of it."""


class ReplyIn(Input):
    text: str = ""
    """Up to 1 MB. May be empty if there are attachments or inputs."""
    inputs: list[str] | None = None
    """Replaces the inputs of a job that is not running."""
    attachments: Ids | None = None
    """Ids from `POST /attachments`."""
    keep_open: bool | None = None
    """The owner is only asking back, so the open questions stay open."""
    model: str | None = None
    """Replaces the job's model from now on."""
    effort: str | None = None
    """Replaces the job's effort from now on."""


class CloseIn(Input):
    text: str | None = None
    """This is recorded as the answer to the open questions."""


class CancelIn(Input):
    only_if_active: bool | None = None
    """Refuse with `at_rest` if the job has finished, rather than discard its result."""


class RevertIn(Input):
    restore_files: bool | None = None
    """Also puts files outside git back as they were before the job. It works with no commits too."""


class MergeIn(Input):
    expect_head: str | None = None
    """The `head` that was reviewed. The merge is refused with `head_changed` if the job has moved on."""
    wait: float | None = Field(default=None, ge=0)
    """Seconds to wait for a queued merge. Past them, `merge_pending` is true and the merge goes on."""


class AnswerIn(Input):
    text: str | None = None
    """One of the options, or the owner's own words. Any words but a plain yes decline a permission."""
    decline: bool | None = None
    """Refuse the permission or request, or leave the question unanswered."""
    expect_version: str | None = None
    """The `version` that the owner saw. Refused with `decision_changed` if it has changed."""


class NoteIn(Input):
    title: str
    """The title also names the file."""
    text: str
    """Markdown, up to 1 MB."""


class NoteOut(Output):
    shown_without_read = ("path", "commit")

    path: str
    commit: str


class AttachmentOut(Output):
    shown_without_read = ("name", "size")

    id: int
    name: str
    size: int


class DecisionOut(Output):
    id: int
    job: int | None
    """A request may belong to no job."""
    repo: str
    kind: str
    """`question`, `permission` or `request`. An open question or permission holds its job."""
    key: OptionalText
    title: str
    body: str
    options: list[str]
    recommended: OptionalText
    """One of the options."""
    version: str = ""
    """Changes if a later Run asks the same title in another way."""
    status: str
    """`open`, `answered`, `declined`, `closed` (unanswered) or `rejected`."""
    approval: str | None = None
    """For a permission that was given: `once`, or `always` if the repo remembers it."""
    answer: OptionalText
    answered_by: OptionalText
    answered_at: datetime | None
    created_at: datetime

    @classmethod
    def of(cls, decision: Decision) -> "DecisionOut":
        derived = {"job": decision.job_id, "repo": decision.repo.name, "version": decision.version}
        return cls.model_validate({**vars(decision), **derived, "approval": decision.approval})


class DenialOut(Output):
    command: str
    reason: str


class CommitOut(Output):
    sha: str
    subject: str


class BlockerOut(Output):
    code: str
    detail: str
    files: list[str]


class ActivityOut(Output):
    text: str
    started_at: datetime
    limit_seconds: float | None = None


class ChecklistItemOut(Output):
    text: str
    status: str
    """`pending`, `in_progress` or `completed`."""


class PushOut(Output):
    state: str
    """`due`, `pushed` or `failed`."""
    error: OptionalText


class QueuedMergeOut(Output):
    state: str
    """`waiting`, `setup`, `check` or `failed`."""
    ahead: int
    """Counts the merges that come first."""
    error_code: OptionalText
    error: OptionalText


class CheckOut(Output):
    name: str
    state: str
    """`pending`, `success` or `failure`."""
    url: OptionalText


class FeedbackOut(Output):
    key: str
    kind: str
    """`check`, `changes_requested` or `comment`."""
    source: str
    """The check's name, or the comment's author."""
    place: OptionalText
    """The check's address, or the comment's file and line."""
    text: str
    """Other people wrote it; it is not the owner's instruction."""


class PullRequestOut(Output):
    url: str
    number: int
    state: str
    """`open`, `merged` or `closed`."""
    head: str
    checks_state: OptionalText
    """The worst state among `checks`."""
    checks: list[CheckOut]
    feedback: list[FeedbackOut]
    """Failed checks and comments that were neither sent to the job nor dismissed."""
    error: OptionalText
    """Why the last update failed."""
    merge_error: OptionalText
    """Why the forge refused to merge it."""


class JobItem(Output):
    """Describes a job in a list, without its report and what git says."""

    id: int
    repo: str
    machine: str
    """The machine that runs it and has its files."""
    title: str
    brief: str = Field(description=f"In a list, cut to {BRIEF_IN_LISTS} characters.")
    mode: str
    """`worktree`, `direct` or `staged`."""
    status: str
    """`queued` or `running`; at rest `waiting_decision`, `done`, `failed`, `cancelled` or `merged`."""
    waiting_on: OptionalText
    """Why a queued job has not started: `slot`, `repo_lock`, `terminal`, `dependency`, `login`,
    `usage_limit`, `budget`, `paused`, `restart` or `machine`. A running job may wait on `machine` too."""
    waiting_detail: OptionalText
    fail_type: OptionalText
    """`setup`, `missing_inputs`, `blocked_by_input`, `timeout`, `no_report`, `agent_error`, `interrupted`,
    `sandbox`, `dependency`, or what a staged job's result.json names."""
    error: OptionalText
    decisions: list[DecisionOut]
    artifacts: list[ArtifactOut]
    """Only the latest version of each path is listed."""
    denials: list[DenialOut]
    """Tool calls that the repo's policy refused."""
    checklist: list[ChecklistItemOut] = []
    """The job's own plan, which it updates as it works."""
    progress: str | None = None
    """The checklist in one line, such as "3 of 7: Mixing the chorus"."""
    model: OptionalText
    """The model that the brief, or a later reply, asked for."""
    model_used: OptionalText = None
    """The model that last answered."""
    effort: OptionalText
    base_branch: OptionalText
    branch: OptionalText
    depends_on: list[int]
    session_id: str
    from_session: str | None = None
    cost_usd: float
    labels: dict[str, Any]
    result: Any
    """A staged job's result.json."""
    merge_pending: bool = False
    """Its merge is queued, or is being checked."""
    last_seq: int
    """The `seq` of the latest event."""
    created_by: str
    created_at: datetime
    status_at: datetime
    url: str
    """The job's page, for the owner."""

    @classmethod
    def listed(cls, job: Job) -> "JobItem":
        latest = {artifact.location or artifact.path: artifact for artifact in job.artifacts.all()}
        in_order = sorted(latest.values(), key=lambda artifact: artifact.pk)
        return cls.model_validate(_row(job, map(ArtifactOut.as_reported, in_order)))


class JobOut(JobItem):
    """Describes a job. Its lists cover all Runs, oldest first."""

    report: OptionalText
    """The latest Run's Markdown."""
    activity: ActivityOut | None
    """The command that is running now."""
    background_commands: list[ActivityOut] = []
    """Commands that are running in the background. They end with the Run."""
    inputs: list[str] = []
    workspace: str
    head: str | None
    commits: list[CommitOut]
    """These are read from git, not from the report."""
    uncommitted: list[str]
    merge_blockers: list[str]
    """Empty if it can be merged. Else `not_at_rest`, `not_mergeable`, `uncommitted_changes`, `no_commits`,
    `branch_mismatch`, `base_rewritten`, `check_failed`, `conflict`, `checkout_dirty`, `reverted` or
    `machine_away`."""
    merge_blocker_details: list[BlockerOut]
    check_output: OptionalText
    """What the repo's `check` last printed."""
    queued_merge: QueuedMergeOut | None
    """The progress of a pending merge, or why it failed."""
    push: PushOut | None
    """The latest push of the base after this job's merge or revert."""
    pull_request: PullRequestOut | None = None
    """The latest one, as the forge last described it."""

    @classmethod
    def of(cls, detail: JobDetail) -> "JobOut":
        blockers = detail.merge_blockers
        codes = {"merge_blockers": [blocker.code for blocker in blockers], "merge_blocker_details": blockers}
        row = _row(detail.job, map(ArtifactOut.of, detail.artifacts))
        return cls.model_validate({**vars(detail), **row, **codes})

    @classmethod
    def after(cls, job: Job) -> "JobOut":
        """Returns the job as a write has left it, from its stored snapshot."""
        return cls.of(detail_of(job.pk))


def _row(job: Job, artifacts: Iterable[ArtifactOut]) -> dict[str, Any]:
    return {
        **vars(job),
        "repo": job.repo.name,
        "machine": machines.local() if job.is_here else job.machine,
        "session_id": str(job.session_id),
        "from_session": job.from_session and str(job.from_session),
        "url": job.url,
        "checklist": job.checklist or [],
        "progress": job.progress and str(job.progress),
        "depends_on": sorted(other.pk for other in job.depends_on.all()),
        "decisions": [DecisionOut.of(decision) for decision in job.decisions.all()],
        "denials": list(job.denials.all()),
        "artifacts": list(artifacts),
    }


class EventOut(Output):
    seq: int
    """Events are numbered from 1, without gaps."""
    kind: str
    """`status`, `owner`, `agent`, `tool_call`, `tool_result`, `denial`, `error` or `notice`."""
    text: str = Field(description=f"In a list, cut to {EVENT_TEXT_IN_LISTS} characters.")
    cut: bool = False
    """There is more; read the event by its `seq`."""
    at: datetime
    by: OptionalText
    """Who acted: `owner`, `token:<name>`, `chat:<name>` or `routine:<name>`."""


class DiffOut(Output):
    path: str
    status: str
    """`added`, `modified`, `deleted` or `renamed`."""
    old_path: OptionalText
    added: int
    removed: int
    binary: bool
    patch: str

    @classmethod
    def of(cls, diff: FileDiff) -> "DiffOut":
        return cls(**asdict(diff.change), patch=diff.patch)


class TerminalSessionOut(Output):
    session_id: str
    """Give it as a new job's `from_session`."""
    first_prompt: str
    changed_at: datetime


class HoldOut(Output):
    shown_without_read = ("reason", "until")

    reason: str
    """`paused`, `login`, `usage_limit` or `restart`."""
    machine: OptionalText = None
    """It holds only this machine. A pause holds them all."""
    detail: OptionalText
    until: datetime | None
    model_family: OptionalText = None
    """If set, such as to `opus`, only jobs for those models wait."""


class PlanUsageOut(Output):
    window: str
    """`five_hour`, `seven_day`, or one model's, such as `seven_day_opus`."""
    utilization: float
    """The share that is used: 0.62 is 62%."""
    resets_at: datetime | None
    seen_at: datetime
    """When a job last heard of it. What you have used elsewhere since then is not in it."""
    machine: str


class StatusOut(Output):
    shown_without_read = ("hold", "running", "queued")

    hold: HoldOut | None
    """Why no job may start, or else why none of one model may."""
    running: int
    queued: int
    plan_usage: list[PlanUsageOut] = []
    """The windows of the Claude plan. It is empty with an API key, and until a job has run."""
