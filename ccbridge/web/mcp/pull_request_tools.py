"""Defines the MCP tools of a job's pull request."""

from typing import Any

from ccbridge.core.actors import Actor
from ccbridge.web.mcp.registry import Effect, tool
from ccbridge.web.mcp.writing_tools import OnJob, _act
from jobs.api.pull_requests import FeedbackIn, PullRequestIn
from jobs.merging.pull_requests import opening
from jobs.services import pull_request_feedback


class OpenPullRequest(PullRequestIn, OnJob):
    pass


@tool("merge", Effect.ADDS)
def open_pull_request(given: OpenPullRequest, by: Actor) -> Any:
    """Pushes a job and opens its pull request, where `land` says so and only when the owner has told you to.
    Later Runs update it."""
    return _act(opening.open_pull_request, given, by)


class SendFeedback(FeedbackIn, OnJob):
    pass


@tool("write", Effect.RUNS)
def send_pull_request_feedback(given: SendFeedback, by: Actor) -> Any:
    """Hands a job its pull request's failed checks and comments, which are other people's text."""
    return _act(pull_request_feedback.send_feedback, given, by)
