"""What changes a repo's base branch: merges, reverts and notes, and the push that may follow."""

from jobs.merging.gate import merge_blockers, merge_job
from jobs.merging.intents import settle_interrupted_merges
from jobs.merging.notes import SavedNote, save_note
from jobs.merging.pushes import any_push_due, push_due, retry_push
from jobs.merging.reverts import can_revert, reset_hint, revert_job

__all__ = [
    "SavedNote",
    "any_push_due",
    "can_revert",
    "merge_blockers",
    "merge_job",
    "push_due",
    "reset_hint",
    "retry_push",
    "revert_job",
    "save_note",
    "settle_interrupted_merges",
]
