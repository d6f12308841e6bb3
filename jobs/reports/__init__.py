"""Leniently parses what a job writes: its Markdown report and a staged job's result.json."""

from jobs.reports.follow_ups import with_earlier_report
from jobs.reports.notes import read_notes
from jobs.reports.questions import Question
from jobs.reports.report import Report, read_artifacts, read_report
from jobs.reports.result import StagedResult, read_result
from jobs.reports.trimming import without_sections, without_shown

__all__ = [
    "Question",
    "Report",
    "StagedResult",
    "read_artifacts",
    "read_notes",
    "read_report",
    "read_result",
    "with_earlier_report",
    "without_sections",
    "without_shown",
]
