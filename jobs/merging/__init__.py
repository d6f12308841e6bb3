"""Changes a repo's base branch by merges, reverts and notes, and keeps track of what can be merged."""

from jobs.merging.gate import merge_job
from jobs.merging.intents import settle_interrupted_merges
from jobs.merging.notes import SavedNote, save_note
from jobs.merging.pushes import any_push_due, push_due, retry_push
from jobs.merging.queue import latest_merge, tend_merge_queues
from jobs.merging.refresh import any_refresh_due, refresh_if_changed, refresh_job, refresh_unmerged_jobs
from jobs.merging.reverts import can_revert, reset_hint, revert_job
from jobs.merging.review import merge_blockers

__all__ = [
    "SavedNote",
    "any_push_due",
    "any_refresh_due",
    "can_revert",
    "latest_merge",
    "merge_blockers",
    "merge_job",
    "push_due",
    "refresh_if_changed",
    "refresh_job",
    "refresh_unmerged_jobs",
    "reset_hint",
    "retry_push",
    "revert_job",
    "save_note",
    "settle_interrupted_merges",
    "tend_merge_queues",
]
