from jobs.models.conversation import Attachment, Denial, Event, EventKind, Message
from jobs.models.decision import Decision, DecisionKind, DecisionStatus
from jobs.models.hold import AnyHold, Hold, MachineHold
from jobs.models.job import ACTIVE, AT_REST, FailType, Job, Status, Wait
from jobs.models.merge import Merge, Push
from jobs.models.plan_usage import PlanUsage
from jobs.models.pull_request import PullRequest
from jobs.models.queued_merge import MergeState, QueuedMerge
from jobs.models.routine import Routine
from jobs.models.run import Run, RunStatus, Usage
from jobs.models.search import JobWords

__all__ = [
    "ACTIVE",
    "AT_REST",
    "AnyHold",
    "Attachment",
    "Decision",
    "DecisionKind",
    "DecisionStatus",
    "Denial",
    "Event",
    "EventKind",
    "FailType",
    "Hold",
    "Job",
    "JobWords",
    "MachineHold",
    "Merge",
    "MergeState",
    "Message",
    "PlanUsage",
    "PullRequest",
    "Push",
    "QueuedMerge",
    "Routine",
    "Run",
    "RunStatus",
    "Status",
    "Usage",
    "Wait",
]
