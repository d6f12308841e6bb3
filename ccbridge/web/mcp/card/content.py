"""Describes a job for its card. This travels in a result's `_meta`, which costs the model no tokens."""

from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from artifacts.api import ArtifactOut
from artifacts.models import Artifact
from ccbridge.core.actors import Actor
from ccbridge.core.text import shorten
from ccbridge.web import artifact_links
from ccbridge.web.mcp import compact
from jobs.api.schemas import DecisionOut, JobOut
from jobs.models import DecisionKind, DecisionStatus
from jobs.services.reading import JobDetail

KEY = "cc-bridge/card"
_FIELDS = {"id", "repo", "status", "waiting_on", "fail_type", "merge_pending", "url"}
_DECISION_FIELDS = {"id", "kind", "title", "body", "options", "recommended", "version"}
# With the summary, the three lists stay under the 150,000 characters that claude.ai takes from a tool.
_ROOM_FOR_A_LIST = 35_000


@dataclass(frozen=True)
class CardResult:
    facts: dict[str, Any]
    card: dict[str, Any]


def describe(job: JobOut, detail: JobDetail, by: Actor) -> dict[str, Any]:
    pairs = sorted(zip(job.artifacts, detail.artifacts, strict=True), key=lambda pair: -pair[1].run_id)
    lists = {
        "checklist": [item.model_dump() for item in job.checklist],
        "decisions": [_decision(each, by) for each in job.decisions if each.status == DecisionStatus.OPEN],
        "artifacts": [_artifact(shown, artifact, by) for shown, artifact in pairs],
    }
    shown = {name: _that_fit(items) for name, items in lists.items()}
    return {
        **job.model_dump(include=_FIELDS),
        **shown,
        "title": shorten(job.title, 200),
        "error": shorten(job.error or "", 600),
        "planning": detail.job.planning,
        "reverted": detail.job.is_reverted,
        "more": shown != lists,
        "at": timezone.now().isoformat(timespec="seconds"),
    }


def _decision(decision: DecisionOut, by: Actor) -> dict[str, Any]:
    needed = {"write", "approve"} if decision.kind == DecisionKind.PERMISSION else {"write"}
    return {**decision.model_dump(include=_DECISION_FIELDS), "may_answer": needed <= by.scopes}


def _artifact(shown: ArtifactOut, artifact: Artifact, by: Actor) -> dict[str, Any]:
    facts = {**compact.dump(shown, exclude={"url", "path"}), "name": artifact.name}
    if shown.problem:
        return facts
    link = artifact_links.link_to(artifact_id=artifact.pk, by=by)
    return {**facts, "link": f"{link}?variant=preview" if artifact.condition().has_preview else link}


def _that_fit(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Leaves out whole items and cuts none, since nobody should allow half of a command."""
    room, taken = _ROOM_FOR_A_LIST, []
    for item in items:
        if (size := compact.size(item)) <= room:
            room -= size
            taken.append(item)
    return taken
