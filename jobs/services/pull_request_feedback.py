"""Hands a pull request's failed checks and comments to its job, or dismisses them."""

from collections.abc import Collection
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from ccbridge.core.actors import Actor
from ccbridge.core.errors import Refusal
from jobs import lifecycle
from jobs.merging.pull_requests.feedback import quoted_for_model
from jobs.models import Job, PullRequest
from jobs.services import messages, replies

_MAX_ITEMS = 25  # So many of the longest texts fit in one reply.


@transaction.atomic
def send_feedback(*, job_id: int, keys: Collection[str] | None = None, by: Actor) -> Job:
    """Sends the feedback with these `keys`, by default all, as a reply that answers no question."""
    by.require("write")
    pull = _locked_pull_request(job_id)
    if job := messages.already_posted(by):
        return job
    if not (pull and (items := _chosen(pull, keys)[:_MAX_ITEMS])):
        raise Refusal("no_feedback", _("No such feedback is waiting; look at the pull request again."))
    _mark_handled(pull, items)
    text = quoted_for_model(pull.number, items)
    return replies.reply(job_id=job_id, text=text, keep_open=True, may_accept_plan=False, by=by)


@transaction.atomic
def dismiss_feedback(*, job_id: int, keys: Collection[str] | None = None, by: Actor) -> Job:
    by.require("write")
    if pull := _locked_pull_request(job_id):
        _mark_handled(pull, _chosen(pull, keys))
    return lifecycle.get_job(job_id)


def _locked_pull_request(job_id: int) -> PullRequest | None:
    return lifecycle.locked_job(job_id).pull_requests.select_for_update().last()


def _chosen(pull: PullRequest, keys: Collection[str] | None) -> list[dict[str, Any]]:
    return [item for item in pull.feedback if keys is None or item["key"] in keys]


def _mark_handled(pull: PullRequest, items: list[dict[str, Any]]) -> None:
    pull.handled += [item["key"] for item in items]
    pull.feedback = [item for item in pull.feedback if item not in items]
    pull.needs_attention = bool(pull.feedback)
    pull.save(update_fields=["handled", "feedback", "needs_attention"])
