"""Defines the MCP tools that change something."""

from collections.abc import Callable
from typing import Any

from ccbridge.core.actors import Actor
from ccbridge.core.api.schemas import Id, Input
from ccbridge.web.mcp import compact, job_summary
from ccbridge.web.mcp.registry import Effect, RepoName, once, tool
from jobs import merging
from jobs.api import schemas
from jobs.api.schemas import DecisionOut, JobOut, NoteOut
from jobs.models import Job
from jobs.services import control, decisions, reading, replies, submit

_REPEAT = "This repeats an earlier call, so nothing was done again. To do it anyway, give a new request_id."
_MERGE_WAIT_SECONDS = 30  # This leaves time for the gate within the limit of a tool call.


class OnJob(Input):
    job_id: Id


def _act(service: Callable[..., Job], given: Input, by: Actor, same_while: Any = None) -> dict[str, Any]:
    """Calls `service` once and returns the job's state. A repeat gets the current state, since a chat that
    read an old status would wait for nothing.
    """
    acted = []

    def action(by: Actor) -> int:
        acted.append(service(**given.arguments(), by=by))
        return acted[0].pk

    job_id = once(given, by, action, route=service.__name__, same_while=same_while)
    state = job_summary.state(JobOut.of(reading.detail_of(job_id)))
    return state if acted else {**state, "note": _REPEAT}


@tool("write", Effect.RUNS)
def submit_job(given: schemas.JobIn, by: Actor) -> Any:
    """Queues a brief for Claude Code, which sees nothing of this chat: give the goal, what is decided and how
    to tell that it is done. Follow it with get_job."""
    return _act(submit.submit_job, given, by, same_while=True)


class Reply(schemas.ReplyIn, OnJob):
    pass


@tool("write", Effect.RUNS)
def reply_to_job(given: Reply, by: Actor) -> Any:
    """Continues a job with its context, or steers it while it runs. This answers all its open questions
    unless `keep_open` is set, and declines an open permission; so relay those to the owner first."""
    return _act(replies.reply, given, by, same_while=reading.ended_runs(given.job_id))


class Answer(schemas.AnswerIn):
    decision_id: Id


@tool("write", Effect.RUNS)
def answer_decision(given: Answer, by: Actor) -> Any:
    """Passes on the owner's answer. Relay each decision to the owner with its options; never decide in their
    place unless told to. The last answer resumes the job. A permission needs the approve scope."""

    def action(by: Actor) -> Any:
        answered = DecisionOut.of(decisions.answer_decision(**given.arguments(), by=by))
        return compact.fit(job_summary.decision(answered), compact.PAGE // 4)

    return once(given, by, action, route="answer_decision")


@tool("write", Effect.RUNS)
def run_job_anyway(given: OnJob, by: Actor) -> Any:
    """Starts a job that is waiting on `terminal`, although Claude Code is open in its checkout."""
    return _act(control.run_anyway, given, by)


class Cancel(schemas.CancelIn, OnJob):
    pass


@tool("write", Effect.ENDS)
def cancel_job(given: Cancel, by: Actor) -> Any:
    """Stops a job, or discards one at rest. Its files and commits are kept."""
    return _act(control.cancel_job, given, by)


class Close(schemas.CloseIn, OnJob):
    pass


@tool("write", Effect.ADDS)
def close_job(given: Close, by: Actor) -> Any:
    """Accepts a result as it is, only when the owner says so: the job is done, its questions answered."""
    return _act(control.close_job, given, by)


class Merge(schemas.MergeIn, OnJob):
    pass


@tool("merge", Effect.ENDS)
def merge_job(given: Merge, by: Actor) -> Any:
    """Merges a job at rest into its base branch, only when the owner has told you to; give `expect_head`.
    With `merge_pending` it is not merged yet: follow it with get_job."""
    wait = _MERGE_WAIT_SECONDS if given.wait is None else min(given.wait, _MERGE_WAIT_SECONDS)
    return _act(merging.merge_job, given.model_copy(update={"wait": wait}), by)


class Revert(schemas.RevertIn, OnJob):
    pass


@tool("merge", Effect.ENDS)
def revert_job(given: Revert, by: Actor) -> Any:
    """Undoes a merge, or a direct job's commits, with new commits, only when the owner says so."""
    return _act(merging.revert_job, given, by)


class Note(schemas.NoteIn):
    repo: RepoName


@tool("merge", Effect.ADDS, NoteOut.shown_without_read)
def save_note(given: Note, by: Actor) -> Any:
    """Commits docs/notes/<date>-<title>.md to the repo's base branch, with no job. It never overwrites."""

    def action(by: Actor) -> Any:
        return NoteOut.model_validate(merging.save_note(**given.arguments(), by=by)).model_dump()

    return once(given, by, action, route="save_note", same_while=True)
