"""Defines the REST route that lists the machines."""

from datetime import datetime
from typing import Any

from ninja import Router

from ccbridge.core.api.routes import Request, needs
from ccbridge.core.api.schemas import Output, Page
from jobs.api.schemas import HoldOut, PlanUsageOut
from jobs.services import machines

router = Router(tags=["queue"])


class MachineOut(Output):
    """Describes a machine that runs jobs."""

    name: str
    online: bool
    """While it is not, its jobs wait, and what needs its disk is refused with `machine_away`."""
    retired: bool
    seen_at: datetime | None
    release: str
    slots: int
    running: int
    queued: int
    login: str
    """Is `needed` once Claude has refused a job's login, and otherwise `ok`."""
    holds: list[HoldOut]
    """Lists what holds this machine's queue, apart from a pause."""
    plan_usage: list[PlanUsageOut]


@router.get("/machines", **needs("read", Page[MachineOut]))
def list_machines(request: Request) -> Any:
    """Lists the machines that share this database, the one that answers first."""
    found = machines.list_machines(by=request.auth)
    return {"items": found, "count": len(found)}
