"""Summarises a job for a chat."""

from typing import Any

from ccbridge.web.mcp import compact
from jobs.api.schemas import DecisionOut, JobOut
from jobs.models import ACTIVE

_STATE = (
    *("id", "repo", "title", "mode", "status", "waiting_on", "waiting_detail", "fail_type", "error"),
    *("activity", "branch", "head", "push", "last_seq", "url"),
    *("merge_pending", "queued_merge", "pull_request", "background_commands"),
    *("progress", "checklist", "model_used"),
)
_OUTCOME = (
    *("report", "decisions", "artifacts", "commits", "uncommitted", "denials", "merge_blockers"),
    *("merge_blocker_details", "check_output", "result", "base_branch", "workspace", "labels", "cost_usd"),
)
# When not everything fits, the report and the decisions get the room that these may not take.
_MAX_CHARACTERS = {
    "title": 200,
    "waiting_detail": 400,
    "activity": 400,
    "background_commands": 800,
    "progress": 200,
    "checklist": 1000,
    "push": 400,
    "queued_merge": 600,
    "pull_request": 1500,
    "error": 1200,
    "artifacts": 900,
    "commits": 500,
    "uncommitted": 400,
    "denials": 600,
    "merge_blocker_details": 600,
    "check_output": 500,
    "result": 500,
    "labels": 300,
}
_MAPS = ("labels", "result")


def state(job: JobOut) -> dict[str, Any]:
    """Returns the job's state without its outcome, for a poll and as the answer to a write."""
    return _fitted(_chosen(_fields(job), _STATE))


def summary(job: JobOut) -> dict[str, Any]:
    if job.status in ACTIVE or job.merge_pending:
        return state(job)
    fields = _fields(job)
    if "check_failed" not in job.merge_blockers:
        fields.pop("check_output", None)
    if not job.merge_blockers or job.merge_blockers == ["not_mergeable"]:
        del fields["merge_blocker_details"]
    fields["decisions"] = [
        each if each["status"] == "open" else _settled(each) for each in fields["decisions"]
    ]
    whole = _chosen(fields, _STATE + _OUTCOME)
    return whole if compact.size(whole) <= compact.PAGE else _fitted(whole)


def field_page(job: JobOut, name: str, offset: int) -> dict[str, Any]:
    """Returns one field in full, a page at a time."""
    value = _fields(job).get(name, "")
    if isinstance(value, list) and all(compact.size(item) < compact.TEXT_PAGE - 2 for item in value):
        return compact.page(value[offset:], len(value), offset, compact.TEXT_PAGE)
    return compact.text_page(value if isinstance(value, str) else compact.dumps(value), offset)


def decision(shown: DecisionOut, *, in_job: bool = False) -> dict[str, Any]:
    left_out = {"created_at", "answered_at", *(("job", "repo") if in_job else ())}
    return compact.without_empty(compact.dump(shown, exclude=left_out))


def _settled(fields: dict[str, Any]) -> dict[str, Any]:
    names = ("id", "title", "status", "approval", "answer")
    return {name: compact.fit(fields[name], 100) for name in names if name in fields}


def _fields(job: JobOut) -> dict[str, Any]:
    fields = compact.dump(job)
    # An artifact's own address needs a token, which the owner's browser does not have.
    fields["artifacts"] = [
        compact.without_empty(compact.dump(each, exclude={"url"})) for each in job.artifacts
    ]
    open_first = sorted(job.decisions, key=lambda each: each.status != "open")
    fields["decisions"] = [decision(each, in_job=True) for each in open_first]
    if not job.merge_pending:
        fields.pop("merge_pending", None)
    for name in ("background_commands", "checklist"):
        if not fields.get(name):
            fields.pop(name, None)
    fields["cost_usd"] = round(job.cost_usd, 4)
    return {name: value for name, value in fields.items() if value != {}}


def _chosen(fields: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: fields[name] for name in names if name in fields}


def _fitted(whole: dict[str, Any]) -> dict[str, Any]:
    return compact.fit_and_mark(whole, {name: _capped(name, value) for name, value in whole.items()})


def _capped(name: str, value: Any) -> Any:
    room = _MAX_CHARACTERS.get(name, compact.PAGE)
    if name in _MAPS and compact.size(value) > room:
        value = compact.dumps(value)  # Anyone may write these, with any number of keys.
    return compact.fit(value, room)
