"""The human queue: what only a person can do."""

from jobs.human.asking import Filed, admit_questions, allowance_left, answer_request, file_request
from jobs.human.sync import queue_file_problem, sync_queue_files
from jobs.human.telling import briefing

__all__ = [
    "Filed",
    "admit_questions",
    "allowance_left",
    "answer_request",
    "briefing",
    "file_request",
    "queue_file_problem",
    "sync_queue_files",
]
