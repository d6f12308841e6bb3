"""Defines the REST routes that list and answer decisions."""

from typing import Any

from ninja import Query, Router
from pydantic import Field

from ccbridge.core.api.routes import Request, needs, once
from ccbridge.core.api.schemas import Page, Paging
from jobs.api.schemas import AnswerIn, DecisionKind, DecisionOut, DecisionStatus
from jobs.services import decisions, reading

router = Router(tags=["decisions"])

_NO_BODY = AnswerIn()


class DecisionFilter(Paging):
    status: DecisionStatus | None = None
    kind: DecisionKind | None = None
    repo: str | None = Field(None, description="A repo's name.")


@router.get("/decisions", **needs("read", Page[DecisionOut]))
def list_decisions(request: Request, query: Query[DecisionFilter]) -> Any:
    """Lists questions, permissions and requests, oldest first. Those with `status=open` await the owner."""
    page = reading.list_decisions(**query.model_dump(exclude_none=True), by=request.auth)
    return {"items": [DecisionOut.of(decision) for decision in page.items], "count": page.count}


@router.post("/decisions/{id}/answer", **needs("write", DecisionOut))
def answer_decision(request: Request, id: int, body: AnswerIn = _NO_BODY) -> Any:
    """Answers or declines. The last answer resumes the job. A permission also needs the `approve` scope."""
    return once(
        request,
        body,
        lambda by: DecisionOut.of(decisions.answer_decision(decision_id=id, **body.arguments(), by=by)),
    )
