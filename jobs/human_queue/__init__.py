"""The human queue holds requests for what only a person can do, and the questions of routines."""

from jobs.human_queue.prompt import questions_prompt, queue_prompt
from jobs.human_queue.questions import save_questions
from jobs.human_queue.requests import (
    FilingResult,
    allowance_left,
    answer_request,
    file_request,
)
from jobs.human_queue.sync import queue_file_problem, sync_queue_files

__all__ = [
    "FilingResult",
    "allowance_left",
    "answer_request",
    "file_request",
    "questions_prompt",
    "queue_file_problem",
    "queue_prompt",
    "save_questions",
    "sync_queue_files",
]
