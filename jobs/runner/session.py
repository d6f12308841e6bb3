"""A job's session is the Claude Code that stays open between Runs, and the transcript behind it."""

import uuid
from pathlib import Path

from ccbridge.core import processes
from jobs.models import Job
from jobs.runner.claude import Claude
from jobs.runner.launch import Launch


class Session:
    def __init__(self, mark: str) -> None:
        self.mark = mark
        self.claude: Claude | None = None

    @property
    def is_open(self) -> bool:
        return self.claude is not None and self.claude.is_open

    def open(self, job: Job, launch: Launch) -> tuple[Claude, bool]:
        """Returns a Claude Code for the job, and whether that has the job's earlier turns."""
        transcript = launch.transcript(str(job.session_id))
        # One whose transcript has gone would start another, which later passes for the whole session.
        if transcript and self.claude and self.claude.is_open and self.claude.launch == launch:
            return self.claude, True
        if self.claude or transcript:  # A runner that was killed as it lingered may have left one.
            self.close()
        resume = job.messages.exclude(delivered_at=None).exists()
        if not resume:
            self._start_over(job, transcript)
        elif not transcript:
            self.abandon(job)
            resume = False
        self.claude = Claude(launch, str(job.session_id), resume=resume)
        return self.claude, resume

    def _start_over(self, job: Job, transcript: Path | None) -> None:
        """Leaves a session that the model is not known to have answered, so that it gets a clean brief."""
        if transcript:  # It stays: after a restore it holds turns that the database has forgotten.
            self.abandon(job)
        job.messages.exclude(sent_at=None).update(sent_at=None, seen=False)

    def abandon(self, job: Job) -> None:
        """Gives the job a new session id, for a transcript that is missing or cannot be used."""
        job.session_id = uuid.uuid4()
        job.save(update_fields=["session_id"])

    def end_commands(self) -> None:
        processes.end_marked(self.mark, keep=self.claude.processes if self.claude else ())

    def close(self) -> None:
        # Taken first: once Claude Code has gone, a child that shed the mark is nobody's descendant.
        running = processes.marked(self.mark)
        if self.claude:
            self.claude.close()
            self.claude = None
        processes.end(running)
        processes.end_marked(self.mark)
