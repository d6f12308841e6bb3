"""A job's session is the Claude Code that stays open between Runs, and the transcript behind it."""

import uuid
from pathlib import Path

from ccbridge.core import posix_sessions, processes
from ccbridge.core.errors import Refusal
from jobs import transcripts
from jobs.models import FailType, Job
from jobs.runner.claude import Claude
from jobs.runner.launch import Launch
from jobs.services.terminal_sessions import missing_session


class Session:
    def __init__(self, mark: str) -> None:
        self.mark = mark
        self.claude: Claude | None = None
        self._known_bytes = 0
        """The open Claude Code knows at least this much of its transcript."""

    @property
    def is_open(self) -> bool:
        return self.claude is not None and self.claude.is_open

    @property
    def may_start_a_turn(self) -> bool:
        """Says whether the end of a background command could set Claude Code going between Runs."""
        return self.claude is not None and self.claude.has_used_background

    def open(self, job: Job, launch: Launch) -> tuple[Claude, bool]:
        """Returns a Claude Code for the job, and whether that has the job's earlier turns."""
        transcript = launch.transcript(str(job.session_id))
        # One whose transcript has gone would start another, which later passes for the whole session.
        is_open = self.claude and self.claude.can_serve(launch)
        if transcript and self.claude and is_open and not self._went_on_in_terminal(transcript):
            return self.claude, True
        if self.claude or transcript:  # A runner that was killed as it lingered may have left one.
            self.close()
        resume = job.messages.exclude(delivered_at=None).exists()
        if not resume:
            self._start_over(job, transcript)
        elif not transcript:
            self.abandon(job)
            resume = False
        self._known_bytes = transcript.stat().st_size if transcript and resume else 0
        origin = None if resume else _copy_origin(job)
        posix_sessions.open_records(self.mark, launch.session_records)
        self.claude = Claude(launch, str(job.session_id), resume=resume, fork_of=origin)
        return self.claude, resume

    def _went_on_in_terminal(self, transcript: Path) -> bool:
        known, self._known_bytes = self._known_bytes, transcript.stat().st_size
        return transcripts.has_terminal_entries(transcript, after=known)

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


def _copy_origin(job: Job) -> Path | None:
    """Copies the terminal session that the job carries on to where even a sandbox can read it."""
    # A job that has lost a session of its own is given a recap, since this history may have been the cause.
    if not job.from_session or job.messages.exclude(delivered_at=None).exists():
        return None
    if not (origin := transcripts.find(job.from_session)):
        raise Refusal(FailType.SETUP, missing_session(job.from_session))
    copy = job.workspace().context.attachments / origin.path.name
    transcripts.copy_conversation(origin.path, copy)
    return copy
